import time

import psycopg
import pytest
from django.contrib.auth import get_user_model
from django.db import connection

from primer_site.core.db import fast_rows
from primer_site.core.runtime import event_loop


@pytest.mark.skipif(connection.vendor != "postgresql", reason="A connection to SQLite is never cut.")
def test_a_connection_that_was_cut_while_it_rested_is_replaced(member):
    def read():
        return event_loop.with_connection(lambda: fast_rows.find(get_user_model(), username="member"))

    assert len(read()) == 1
    with psycopg.connect(connection.connection.info.dsn) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    time.sleep(event_loop.RESTED_SECONDS)

    assert len(read()) == 1
