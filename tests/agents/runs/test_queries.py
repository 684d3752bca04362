import threading

import pytest
from django.db.backends.utils import CursorWrapper

from primer_site.core.secrecy import logs
from tests.support.model_server import call, play

CALL = call("bank__pay", amount=1)


@pytest.fixture
def queries_of_runs(monkeypatch):
    queries, execute = [], CursorWrapper._execute

    def count(cursor, sql, *arguments):
        if logs.current_run.get() and threading.current_thread().name.startswith("db") and "BEGIN" not in sql:
            queries.append(sql)
        return execute(cursor, sql, *arguments)

    monkeypatch.setattr(CursorWrapper, "_execute", count)
    return queries


def test_a_turn_and_each_tool_round_make_a_fixed_number_of_queries(lab, member, queries_of_runs):
    chat = lab.chat(member)
    chat.say(play(CALL, "Warm."))

    def cost_of(*replies):
        queries_of_runs.clear()
        assert chat.say(play(*replies))["status"] == "completed"
        return len(queries_of_runs)

    plain = cost_of("Hello.")
    assert (plain, cost_of(CALL, "Paid.") - plain, cost_of(CALL, CALL, CALL, "Paid.") - plain) == (18, 27, 79)
    assert cost_of("Hello.") == plain
