import threading

from agents.runs import recovery, waking
from agents.runs.models import Run
from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call
from tests.support.waiting import eventually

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
