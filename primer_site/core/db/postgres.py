from typing import Any

IDLE_IN_TRANSACTION_MS = 5000


def limit_idle_transactions(connection: Any, **signal: Any) -> None:
    """A worker that froze inside a transaction must not keep its locks from the sweep.

    It is set after connecting, since PgBouncer refuses it as a start-up parameter. A value in the URL wins.
    """
    if connection.vendor == "postgresql" and "idle_in_transaction" not in connection.settings_dict["OPTIONS"].get(
        "options", ""
    ):
        with connection.wrap_database_errors:
            connection.connection.execute(f"SET idle_in_transaction_session_timeout = {IDLE_IN_TRANSACTION_MS}")
