"""A worker's hold on one run. Each write is fenced by the attempt that the claim gave, and yields the next move."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from agents.runs.engine import fair_scheduling
from agents.runs.engine.lifecycle import fail
from agents.runs.models import Run, RunStatus
from agents.runs.state import hooks, wakeups
from agents.runs.state.moves import Ask, Dispatch, Move, kinds
from agents.runs.state.tree import Tree, locked
from primer_site.core.db import fast_rows
from primer_site.core.errors import Gone
from primer_site.core.runtime import news, time_limits, worker
from primer_site.core.runtime.event_loop import db, patient_db, the_loop
from toolsets.contract import Outcome

# Well short of the time after which another worker may take the run.
TRUSTED_SECONDS = 1

held: dict[str, "Lease"] = {}


class Lost(Exception):
    """The run has ended, or belongs to a later attempt."""


class Lease:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.home_id = ""
        self.is_root = False
        self.attempt = 0
        self.claimed = self.closed = False
        self.checked_at = 0.0
        self.task = asyncio.current_task()
        self.calls: dict[str, asyncio.Task[Outcome]] = {}
        self.has_news = asyncio.Event()
        self.summary_failed = False
        # How often an answer was begun again.
        self.restarts = 0
        self.share = ExitStack()
        # Cached schema and rule results for the current step, whose calls share one time limit.
        self.computed = time_limits.Results()

    async def claim(self) -> Move | None:
        run = await db(fast_rows.get, Run, self.run_id)
        if run is None or run.status != RunStatus.QUEUED or run.user_id in fair_scheduling.crowded_out():
            return None
        self.share.enter_context(fair_scheduling.share_of(run.user_id))
        self.home_id, self.is_root = run.home_id, run.parent_id is None
        move = await self._computing_outside(db, self._claim)
        self.claimed = True
        return move

    async def write(self, change: Callable[..., None], *args: Any) -> Move | None:
        """Call `change(tree, run, *args)`, and work out the next move in the same transaction."""
        return await self._computing_outside(patient_db, partial(self._write, change, args, frozenset(self.calls)))

    async def note(self, change: Callable[..., Any], *args: Any) -> Any:
        """Write while a move is still under way, without choosing the next move."""
        try:
            return await patient_db(self._note, change, args)
        except Gone:
            raise Lost from None

    async def confirm(self) -> None:
        """Check that the run is still ours before a side effect, in case this worker was frozen and replaced."""
        while time.monotonic() - self.checked_at > TRUSTED_SECONDS:
            try:
                await self.note(lambda tree, run: None)
            except Lost:
                self.revoke()
                raise asyncio.CancelledError from None

    async def give_up(self, code: str, detail: str) -> None:
        """Fail the run, also if it was the claim that broke."""

        def write() -> None:
            with suppress(Gone), locked(self.home_id) as tree:
                run = tree.get(Run, self.run_id)
                ours = run.attempt == self.attempt if self.claimed else run.status == RunStatus.QUEUED
                if ours and run.is_live:
                    fail(tree, run, code, detail)

        await db(write)

    def revoke(self) -> None:
        if self.task:
            self.task.cancel()

    def close(self) -> None:
        self.closed = True
        self.share.close()
        for call in self.calls.values():
            call.cancel()
        self._let_go()

    def _let_go(self) -> None:
        if held.get(self.run_id) is self:
            held.pop(self.run_id, None)

    def _claim(self) -> Move | None:
        self.checked_at = time.monotonic()
        with locked(self.home_id) as tree:
            run = tree.get(Run, self.run_id)
            if run.status != RunStatus.QUEUED:
                return None
            run.status, run.worker = RunStatus.RUNNING, worker.id
            self.attempt = run.attempt = run.attempt + 1
            if (earlier := held.get(run.id, self)) is not self:
                the_loop().call_soon_threadsafe(earlier.revoke)
            held[run.id] = self
            if self.closed:
                # Its task was cancelled while this waited for a database thread or the lock.
                self._let_go()
                raise Lost
            prepare = hooks.prepare_run.get(tree.home.kind) if self.is_root and not tree.home.is_held else None
            return (prepare and prepare(tree)) or _next_move(tree, run, frozenset())

    def _fenced(self, tree: Tree) -> Run:
        now, run = time.monotonic(), tree.get(Run, self.run_id)
        if run.status != RunStatus.RUNNING or run.attempt != self.attempt:
            raise Lost
        self.checked_at = now
        return run

    def _write(self, change: Callable[..., None], args: tuple[Any, ...], in_hand: frozenset[str]) -> Move | None:
        with locked(self.home_id) as tree:
            run = self._fenced(tree)
            change(tree, run, *args)
            return _next_move(tree, run, in_hand)

    def _note(self, change: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        with locked(self.home_id) as tree:
            return change(tree, self._fenced(tree), *args)

    async def _computing_outside(self, run_in: Callable[..., Any], transact: Callable[[], Move | None]) -> Move | None:
        while True:
            try:
                move = await run_in(self.computed.try_transaction, transact)
            except Gone:
                raise Lost from None
            if not self.computed.waiting:
                break
            await self.computed.compute_waiting_in_thread()
        if isinstance(move, Ask):
            self.computed = time_limits.Results()
        return move


def _next_move(tree: Tree, run: Run, in_hand: frozenset[str]) -> Move | None:
    if run.status != RunStatus.RUNNING:
        return None
    if tree.home.is_held or worker.draining.is_set():
        move: Move | None = Dispatch(others_parked=True) if in_hand else None
        if move is None and not tree.home.is_held:
            wakeups.queue(run)
    else:
        move = kinds[run.kind].next_move(tree, run, in_hand)
    if move is None and run.status == RunStatus.RUNNING:
        run.status, run.worker = RunStatus.WAITING, ""
    return move


def on_nudge(event: news.Event) -> None:
    if lease := held.get(event["run"]):
        lease.has_news.set()


def on_revoke(event: news.Event) -> None:
    lease = held.get(event["run"])
    if lease and lease.attempt == event["attempt"]:
        lease.revoke()
