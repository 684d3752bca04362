"""Random orders of sending, deciding, cancelling, forking, editing, deleting and crashing, against the promises."""

import json
import os
import sys
import time
from contextlib import suppress
from itertools import count

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from agents.record.models import RecordedCall
from agents.runs import loop, tasks
from agents.runs.calls import gating
from agents.runs.engine import lifecycle, turn
from agents.runs.engine.lease import Lease
from agents.runs.inbox import decisions
from agents.runs.models import LIVE, CallStatus, InboxItem, Message, Run, ToolCall
from agents.runs.state import provenance
from agents.runs.upkeep import recovery
from chats import actions
from chats.forks.forking import fork_chat
from primer_site.core.errors import Conflict
from tests.faults.simulation import INVOKE, PAY, TO_A_STRANGER, Simulation

EXAMPLES = int(os.environ.get("PRIMER_TEST_EXAMPLES", "15"))
ALLOWED, ASKED, BLOCKED = 1, 100, 1000

amounts = st.sampled_from([ALLOWED, ASKED, TO_A_STRANGER, BLOCKED])
delegated = st.lists(st.lists(amounts, min_size=1, max_size=2), min_size=1, max_size=1)
calls = st.lists(st.one_of(amounts, amounts, delegated), min_size=1, max_size=3)
scripts = st.tuples(calls, st.one_of(calls, st.sampled_from([[], "fail"])))
picks = st.integers(0, 5)


def pick(choices, number):
    return choices[number % len(choices)]


class Promises(RuleBasedStateMachine):
    def __init__(self, simulation, agent, owner, operator):
        super().__init__()
        self.world, self.agent, self.owner, self.operator = simulation, agent, owner, operator
        self.world.payments.clear()
        self.edit_agent(ticked=True)
        # What people were told: by chat, the seq of each accepted message. By call, the amount that was approved.
        self.accepted, self.approved, self.sent = {}, {}, count()
        self.go_to(actions.start_chat(owner, agent))

    def go_to(self, chat):
        self.chat, self.accepted[chat.pk] = chat, []
        self.runs = Run.objects.filter(home__in=self.accepted).order_by("created_at")
        self.calls = ToolCall.objects.filter(run__home__in=self.accepted)
        self.items = InboxItem.objects.filter(run__home__in=self.accepted).order_by("created_at", "call__position")

    @initialize(script=scripts)
    def begin(self, script):
        self.send(script, twice=False)
        self.work(0, 3)

    @rule(script=scripts, twice=st.booleans())
    def send(self, script, twice):
        name = str(next(self.sent))
        seqs = {
            actions.send_message(self.chat.pk, self.owner, json.dumps([name, script]), name).message.seq
            for _ in range(1 + twice)
        }
        assert len(seqs) == 1, "A message that was sent again was stored again."
        self.accepted[self.chat.pk] += seqs

    @rule(number=picks, edited=st.none() | scripts)
    def fork(self, number, edited):
        """Edit a message, or have it answered again. The earlier version goes on."""
        seq = pick(list(Message.objects.filter(transcript=self.chat.pk, role="user").order_by("seq")), number).seq
        content = edited and json.dumps([str(next(self.sent)), edited])
        with suppress(ValidationError):
            self.go_to(fork_chat(self.chat, self.owner, seq if edited else seq + 1, content).chat)
            written = Message.objects.filter(transcript=self.chat.pk, role="user", seq__gte=seq)
            self.accepted[self.chat.pk] += written.values_list("seq", flat=True) if edited else ()

    @precondition(lambda self: self.world.payments)
    @rule(script=scripts)
    def delete(self, script):
        actions.delete_chat(self.chat, self.owner)
        del self.accepted[self.chat.pk]
        self.world.let_time_pass()
        self.go_to(actions.start_chat(self.owner, self.agent))
        self.send(script, twice=False)

    @rule(number=picks, moves=st.integers(1, 4))
    def work(self, number, moves):
        for _ in range(moves):
            if self.world.tasks:
                self.world.deliver(self.world.tasks.pop(0))
            elif self.world.workers:
                self.go_on(pick(self.world.workers, number), number)

    @rule(number=picks)
    def deliver_a_task_again(self, number):
        self.world.deliver(pick(list(self.runs.all()), number).id)

    @precondition(lambda self: self.world.workers)
    @rule(number=picks, moves=st.integers(0, 2), only_frozen=st.booleans())
    def crash(self, number, moves, only_frozen):
        victim = pick(self.world.workers, number)
        for _ in range(moves):
            self.go_on(victim)
        held_it = self.holds_its_run(victim)
        if not only_frozen:
            self.world.kill(victim)
        if held_it:
            recovery.release(Run.objects.get(id=victim.run_id), lost=True)
        self.world.let_time_pass()

    @rule(number=picks, approve=st.booleans(), amount=st.none() | amounts)
    def decide(self, number, approve, amount):
        """Closed items are picked too, as by a second click."""
        if items := list(self.items.all()):
            item = pick(items[::-1], number)
            arguments = item.arguments | {"amount": amount or item.arguments["amount"]}
            with suppress(Conflict, ValidationError, PermissionDenied):
                decisions.decide(item, self.decider_of(item), approve, arguments)
                assert item.is_open, "A closed item was decided again."
                if approve:
                    self.approved[item.call_id] = arguments["amount"]

    @rule(number=picks)
    def cancel_or_retry(self, number):
        run = pick(list(self.runs.reverse()), number)
        with suppress(Conflict):
            (lifecycle.retry_run if run.status == "failed" else lifecycle.cancel_run)(run)
        self.world.let_time_pass()

    @rule(ticked=st.booleans())
    def edit_agent(self, ticked):
        if (tools := [INVOKE, PAY] if ticked else [INVOKE]) != self.agent.tools:
            self.agent.tools = tools
            self.agent.commit(None)
        self.world.tool_is_ticked = ticked

    def decider_of(self, item):
        return self.operator if item.for_operators else self.owner

    def holds_its_run(self, worker):
        return self.runs.filter(id=worker.run_id, status="running", attempt=worker.lease.attempt).exists()

    def go_on(self, worker, stop=0):
        if self.holds_its_run(worker):
            self.world.go_on(worker, stop)
            return
        before = self.everything()
        self.world.go_on(worker, stop)
        assert self.everything() == before, "A worker that had lost its run wrote or dispatched."

    def everything(self):
        runs, calls = self.runs.values_list("status", "step_count"), self.calls.values_list("id", "status")
        return list(runs), set(calls), len(self.world.payments)

    @invariant()
    def nothing_runs_that_was_not_allowed(self):
        for paid in self.world.payments:
            assert paid.tool_was_ticked, "A removed tool ran."
            assert paid.amount != BLOCKED, "A blocked call ran."
            allowed = [self.approved[paid.call_id]] if paid.call_id in self.approved else [ALLOWED, TO_A_STRANGER]
            assert paid.amount in allowed, "A call ran as nobody had approved it."

    @invariant()
    def no_stranger_chooses_where_things_go(self):
        for paid in self.world.payments:
            assert paid.call_id in self.approved or paid.call_id not in self.world.steered, "A made-up payee was paid."

    @invariant()
    def what_was_done_stays_on_record(self):
        rows = RecordedCall.objects.in_bulk([paid.call_id for paid in self.world.payments])
        for paid in self.world.payments:
            row = rows.get(paid.call_id)
            assert row and (row.user, row.arguments["amount"]) == (self.owner.username, paid.amount), (
                "It is not on record."
            )
            assert row.decided_by or paid.call_id not in self.approved, "The record does not say who agreed."

    @invariant()
    def nothing_runs_twice(self):
        call_ids, tags = set(), set()
        for paid in self.world.payments:
            assert paid.call_id not in call_ids, "A call was dispatched twice."
            assert paid.tag not in tags or paid.call_id in self.approved, "A call was repeated unasked."
            call_ids.add(paid.call_id)
            tags.add(paid.tag)

    @invariant()
    def no_conversation_is_poisoned(self):
        assert self.world.bad_prompts == []

    @invariant()
    def waiting_is_free(self):
        leases = {(worker.run_id, worker.lease.attempt) for worker in self.world.workers}
        for run_id, status, attempt, worker in self.runs.values_list("id", "status", "attempt", "worker"):
            assert bool(worker) == (status == "running"), "A run that waits holds a worker."
            assert status != "running" or (run_id, attempt) in leases, "A running run has no worker."
            assert status != "queued" or run_id in self.world.tasks, "A queued run has no task."

    def finish_everything(self):
        while True:
            if self.world.tasks or self.world.workers:
                self.work(0, 1)
            elif item := self.items.open().first():
                with suppress(Conflict):
                    decisions.decide(item, self.decider_of(item), approve=True)
                    self.approved[item.call_id] = item.arguments["amount"]
            else:
                return

    def check_the_end(self):
        self.finish_everything()
        assert not self.runs.filter(status__in=LIVE), "A run is stuck."
        assert all(call.is_settled for call in self.calls.all()), "A call has no result."
        assert not self.runs.filter(error_code="internal_error")
        for chat_id, seqs in self.accepted.items():
            messages = Message.objects.filter(transcript=chat_id, seq__gt=F("transcript__copied_seq"))
            asked = messages.filter(role="user").order_by("seq")
            assert [message.seq for message in asked] == seqs
            ended_early = self.runs.filter(home=chat_id, parent=None).exclude(status="completed")
            for message in asked:
                answered = messages.filter(role="assistant", content="done", saw_seq__gte=message.seq)
                assert answered or ended_early.filter(ended_at__gte=message.created_at), "An accepted message was lost."
        self.send([], twice=False)
        self.finish_everything()
        assert self.runs.filter(home=self.chat.pk).last().output == "done", "The next message did not work."
        self.nothing_runs_that_was_not_allowed()
        self.nothing_runs_twice()
        self.no_stranger_chooses_where_things_go()
        self.what_was_done_stays_on_record()
        self.no_conversation_is_poisoned()

    def teardown(self):
        try:
            if any(self.accepted.values()) and sys.exception() is None:
                self.check_the_end()
        finally:
            for worker in self.world.workers[:]:
                self.world.kill(worker)
            self.world.tasks.clear()
            self.world.bad_prompts.clear()


@pytest.fixture
def new_machine(lab, member, operator, monkeypatch):
    world = Simulation(monkeypatch)
    agent = lab.agent("clerk", tools=[INVOKE, PAY])
    rules = [{"when": f"args.amount == {BLOCKED}", "action": "block"}]
    rules.append({"when": f"args.amount in [{ALLOWED}, {TO_A_STRANGER}]", "action": "allow"})
    lab.policy(toolset="till", rules=rules, otherwise="ask")
    yield lambda: Promises(world, agent, member.user, operator.user)
    world.close()


def check_promises(new_machine, examples):
    # Shrinking would take minutes, and a failure prints its few steps as they are.
    options = settings(max_examples=examples, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(new_machine, settings=settings(options, report_multiple_bugs=False))


@pytest.mark.timeout(8 * EXAMPLES)
def test_the_promises_hold_in_any_order_of_events(new_machine):
    check_promises(new_machine, EXAMPLES)


def test_a_late_task_of_an_earlier_test_does_not_hang_the_simulation(new_machine):
    tasks.drive_run("run-gone")
    check_promises(new_machine, 1)


def test_the_check_fails_without_the_fence(new_machine, monkeypatch):
    def unfenced(lease, tree):
        lease.checked_at = time.monotonic()
        return tree.get(Run, lease.run_id)

    monkeypatch.setattr(Lease, "_fenced", unfenced)
    (machine := new_machine()).begin(([ALLOWED], []))
    machine.crash(0, moves=0, only_frozen=True)

    with pytest.raises(AssertionError, match="had lost its run"):
        machine.check_the_end()


def test_the_check_fails_if_a_fork_does_not_ask(new_machine, monkeypatch):
    monkeypatch.setattr(gating.asks_before_repeating, "entries", {})
    (machine := new_machine()).begin(([ALLOWED], []))
    machine.fork(0, edited=None)

    with pytest.raises(AssertionError, match="repeated unasked"):
        machine.check_the_end()


def test_the_check_fails_without_the_guard(new_machine, monkeypatch):
    monkeypatch.setattr(provenance, "find_unnamed", lambda *asked: [])
    (machine := new_machine()).begin(([ALLOWED], [TO_A_STRANGER]))

    with pytest.raises(AssertionError, match="made-up payee"):
        machine.check_the_end()


def test_the_check_fails_without_the_started_write(new_machine, monkeypatch):
    """Only the worker's memory knows of a call in flight, which is enough until there is a crash."""
    advance_calls, store_outcomes = turn.advance_calls, loop.store_outcomes

    def mark(tree, run, call_ids, status):
        for call in tree.undelivered_calls(run):
            if call.id in call_ids:
                call.status = status

    def advance_and_forget(tree, run, allowed, in_hand, *more):
        mark(tree, run, in_hand, CallStatus.STARTED)
        dispatch = advance_calls(tree, run, allowed, in_hand, *more)
        ordered = [order.context.call_id for order in dispatch.orders] if dispatch else []
        mark(tree, run, [*in_hand, *ordered], CallStatus.PENDING)
        return dispatch

    def remember_and_store(tree, run, outcomes):
        mark(tree, run, outcomes, CallStatus.STARTED)
        store_outcomes(tree, run, outcomes)

    monkeypatch.setattr(turn, "advance_calls", advance_and_forget)
    monkeypatch.setattr(loop, "store_outcomes", remember_and_store)
    (machine := new_machine()).begin(([ALLOWED], []))
    machine.crash(0, moves=1, only_frozen=False)

    with pytest.raises(AssertionError, match="dispatched twice"):
        machine.check_the_end()
