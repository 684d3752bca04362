"""Bringing the schema up to date, while other processes may be starting too."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

ADVISORY_LOCK = int.from_bytes(b"primer")


@contextmanager
def schema_lock() -> Iterator[None]:
    if connection.vendor != "postgresql":
        with FileLock(settings.PRIMER_DATA_DIR / "schema.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        # A migration may rest inside its transaction for longer than a run may.
        cursor.execute("SET idle_in_transaction_session_timeout = 0")
    # Closing the connection releases the lock.
    yield


def migrate() -> None:
    try:
        with schema_lock():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                if not executor.loader.applied_migrations:
                    create_from_models()
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    finally:
        connection.close()


def create_from_models() -> None:
    """An empty database gets the tables that the migrations would give it, in a twentieth of the time."""
    executor = MigrationExecutor(connection)
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for app, name in executor.loader.graph.nodes:
            executor.recorder.record_applied(app, name)
