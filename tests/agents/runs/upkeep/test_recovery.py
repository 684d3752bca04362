import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import InternalError, OperationalError
from django.db.models import F, QuerySet
from django.utils import timezone
from psycopg.errors import IdleInTransactionSessionTimeout

from agents.runs.engine import lease
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.inbox import decisions
from agents.runs.models import InboxItem, Run
from agents.runs.state import announcements, hooks, wakeups
from agents.runs.upkeep import recovery
from primer_site.core import audit
from primer_site.core.models import AuditEntry, User
from primer_site.core.runtime import worker
from tests.support.lab import call_statuses, ok, settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually
from toolsets import functions
from toolsets.models import StoredToolset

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
    monkeypatch.setattr(wakeups, "enqueue", lambda task, run_id: None)

    assert lab.chat(member).say("Hello")["output"] == "ok"
    assert len(lab.model.requests) == 1


def test_a_write_that_postgresql_ends_for_stalling_is_made_again(lab, member, monkeypatch):
    stalls = [IdleInTransactionSessionTimeout()]

    def stall(*arguments):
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
        if rows.model is StoredToolset and outages:
            raise outages.pop()
        return first(rows)

    monkeypatch.setattr(QuerySet, "first", first_after_an_outage)

    assert call_statuses(chat.say(play(call("shop__order_status", order="A17")))) == ["succeeded"]
    assert outages == []


def test_a_write_that_stalls_every_time_fails_its_run_and_is_not_taken_for_an_outage(lab, member, monkeypatch):
    def stall(*arguments):
        raise InternalError from IdleInTransactionSessionTimeout()

    monkeypatch.setattr(hooks, "on_reply", [stall])

    assert lab.chat(member).say("Hello")["error"]["code"] == "internal_error"


def test_a_call_that_queued_for_a_thread_does_not_start_once_its_run_is_anothers(lab, member, monkeypatch):
    @lab.bank.toolset.tool
    def blocking(tag: str) -> str:
        """Hold the only thread."""
        lab.bank.ran.append(tag)
        lab.bank.release.wait(15)
        return tag

    monkeypatch.setattr(functions, "_threads", threads := ThreadPoolExecutor(1))
    monkeypatch.setattr(lease, "TRUSTED_SECONDS", 0.05)
    # A frozen worker has not yet heard that it lost the run.
    monkeypatch.setattr(recovery, "held", {})
    monkeypatch.setattr(recovery, "release", lambda run: None)
    run_id = lab.chat(member).send(play({"calls": [["bank__blocking", {"tag": tag}] for tag in "ab"]}))
    eventually(lambda: lab.bank.ran and threads._work_queue.qsize())
    Run.objects.update(attempt=F("attempt") + 1)
    lease.held[run_id].checked_at = 0

    lab.bank.release.set()
    threads.shutdown()

    assert lab.bank.ran == ["a"]


def test_a_listener_that_fails_takes_neither_the_run_nor_the_next_listener_with_it(lab, member, monkeypatch, caplog):
    def write_and_fail(run):
        audit.record(None, "half", "done", run.id)
        User.objects.create(username="member")

    heard = []
    monkeypatch.setattr(
        announcements.on_run_status, "entries", {None: (write_and_fail, lambda run: heard.append(run.status))}
    )

    assert lab.chat(member).say("Hello")["output"] == "ok"
    assert (heard[-1], AuditEntry.objects.filter(action="half").exists()) == ("completed", False)
    assert "write_and_fail failed" in caplog.text


def test_a_row_that_fails_a_sweep_is_logged_once_and_the_others_are_swept(lab, member, monkeypatch, caplog):
    lab.policy()
    broken, sound = (lab.chat(member).say(play(call("bank__pay", amount=1)))["id"] for _ in range(2))
    expire = decisions.expire
    monkeypatch.setattr(decisions, "expire", lambda item: 1 / 0 if item.run_id == broken else expire(item))
    for days, run_id in ((2, broken), (1, sound)):
        InboxItem.objects.filter(run=run_id).update(expires_at=timezone.now() - timedelta(days))

    eventually(lambda: Run.objects.get(id=sound).status == "completed")
    recovery.meet_deadlines()

    assert caplog.text.count("The sweep failed on the inbox item") == 1


def test_a_chat_that_is_deleted_as_its_run_is_claimed_leaves_no_log_line(lab, member, monkeypatch, caplog):
    claim, claimed = lease.Lease._claim, threading.Event()

    def delete_first(self):
        try:
            delete_conversation(self.home_id)
            return claim(self)
        finally:
            claimed.set()

    monkeypatch.setattr(lease.Lease, "_claim", delete_first)
    lab.chat(member).send("Hello")

    assert claimed.wait(15) and eventually(worker.idle)
    assert [record.message for record in caplog.records if record.levelname in ("WARNING", "ERROR")] == []
