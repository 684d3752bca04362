import threading

from django.db import InternalError, OperationalError
from django.db.models import QuerySet
from psycopg.errors import IdleInTransactionSessionTimeout

from agents.runs import hooks, recovery, waking
from agents.runs.models import Run
from tests.support.lab import call_statuses, ok, settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually
from toolsets.models import McpToolset

ENDLESS = Reply("Never ends", hold=threading.Event())


def lose_the_worker(lab, run_id, at_request):
    eventually(lambda: len(lab.model.requests) == at_request)
    recovery.release(Run.objects.get(id=run_id), lost=True)


def test_five_lost_workers_with_no_step_between_fail_a_run_and_retry_goes_on(lab, member):
    lab.model.will(*[ENDLESS] * 4, Reply(**call("bank__pay", amount=1)), *[ENDLESS] * 5)
    run_id = lab.chat(member).send("Pay")
    for request in (1, 2, 3, 4, 6, 7, 8, 9, 10):
        lose_the_worker(lab, run_id, request)

    assert settled(member, run_id)["error"]["code"] == "worker_lost"
    ok(member.api.post(f"runs/{run_id}/retry/"))
    assert (settled(member, run_id)["output"], lab.bank.ran) == ("ok", [("pay", 1)])


def test_a_run_whose_task_never_comes_happens_once(lab, member, monkeypatch):
    monkeypatch.setattr(waking, "enqueue", lambda task, run_id: None)

    assert lab.chat(member).say("Hello")["output"] == "ok"
    assert len(lab.model.requests) == 1


def test_a_write_that_postgresql_ends_for_stalling_is_made_again(lab, member, monkeypatch):
    stalls = [IdleInTransactionSessionTimeout()]

    def stall(tree, run, reply):
        if stalls:
            raise InternalError from stalls.pop()

    monkeypatch.setattr(hooks, "on_reply", [stall])
    chat = lab.chat(member)

    assert chat.say("Hello")["status"] == "completed"
    assert (stalls, chat.contents("assistant"), len(lab.model.requests)) == ([], ["ok"], 1)


def test_a_call_waits_for_the_database_to_say_where_its_server_is(lab, member, shop, monkeypatch):
    chat = lab.chat(member, tools=["shop__order_status"])
    outages, first = [OperationalError()], QuerySet.first

    def first_after_an_outage(rows):
        if rows.model is McpToolset and outages:
            raise outages.pop()
        return first(rows)

    monkeypatch.setattr(QuerySet, "first", first_after_an_outage)

    assert call_statuses(chat.say(play(call("shop__order_status", order="A17")))) == ["succeeded"]
    assert outages == []
