"""One transaction on the runs of one conversation.

Every change to a transcript, run, call or inbox item is made inside `locked(home_id)`, so changes to one tree never
interleave. Set attributes on the rows that the tree hands out: it saves and announces them when the block ends.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from django.db import transaction
from django.utils import timezone
from django.utils.functional import cached_property

from agents.runs.models import InboxItem, Message, Run, ToolCall, Transcript
from agents.runs.state import announcements
from primer_site.core.db import fast_rows
from primer_site.core.errors import Gone
from primer_site.core.fields import JSONText
from primer_site.core.models import User
from primer_site.core.runtime import news
from primer_site.core.runtime.failure_isolation import tell_each

Row = Transcript | Run | ToolCall | InboxItem
R = TypeVar("R", Transcript, Run, ToolCall, InboxItem)

_thread = threading.local()


class Tree:
    def __init__(self, home: Transcript) -> None:
        self.home = home
        self._rows: dict[str, Row] = {}
        self._stored: dict[str, dict[str, object]] = {}
        self._first_status: dict[str, str] = {}
        self._last_calls: dict[str, list[ToolCall]] = {}
        self._events: list[news.Event] = []
        self._track(home)

    @cached_property
    def owner(self) -> User:
        """The user as whom every run of the tree acts."""
        return self.home.acting_as(cast(User, fast_rows.get(User, self.home.owner_id)))

    @cached_property
    def requesters(self) -> list[User]:
        """Whoever else fired or steered it."""
        return list(User.objects.filter(id__in=self.home.requesters)) if self.home.requesters else []

    def get(self, model: type[R], row_id: str) -> R:
        if row_id in self._rows:
            return cast(R, self._rows[row_id])
        if (row := fast_rows.get(model, row_id)) is None:
            raise Gone("It has been deleted.")
        return self._track(row)

    def find(self, model: type[R], **lookups: Any) -> list[R]:
        """Oldest first."""
        self.save()
        return [self._track(row) for row in model.objects.filter(**lookups).order_by("created_at")]

    def add(self, row: R) -> R:
        self._rows[row.id] = row
        return row

    def transcript_of(self, run: Run) -> Transcript:
        return self.get(Transcript, run.transcript_id)

    def lineage(self, run: Run) -> list[Run]:
        return [self.get(Run, run_id) for run_id in run.lineage]

    def newest_run(self, transcript: Transcript) -> Run | None:
        return self.get(Run, transcript.newest_run_id) if transcript.newest_run_id else None

    def live_runs(self) -> list[Run]:
        """The conversation's own: a compaction, and the turn or walk that may wait behind it."""
        ids = dict.fromkeys(filter(None, [self.home.compaction_id, self.home.newest_run_id]))
        return [run for run in (self.get(Run, run_id) for run_id in ids) if run.is_live]

    def add_calls(self, run: Run, calls: list[ToolCall]) -> None:
        for call in calls:
            call.untrusted = self.transcript_of(run).is_untrusted or bool(self.home.end_user)
        self._last_calls[run.id] = [self.add(call) for call in calls]
        run.call_count += len(calls)
        run.undelivered_calls = len(calls)

    def undelivered_calls(self, run: Run) -> list[ToolCall]:
        """In the order asked."""
        if not run.undelivered_calls:
            return []
        if run.id not in self._last_calls:
            calls = fast_rows.find(ToolCall, run_id=run.id, position__gte=run.call_count - run.undelivered_calls)
            self._last_calls[run.id] = sorted(map(self._track, calls), key=lambda call: call.position)
        return self._last_calls[run.id]

    def append(self, transcript: Transcript, role: str, content: str, **fields: Any) -> Message:
        transcript.last_seq += 1
        transcript.updated_at = timezone.now()
        message = Message(transcript_id=transcript.id, seq=transcript.last_seq, role=role, content=content, **fields)
        fast_rows.insert(message)
        if transcript is self.home:
            self._events.append(announcements.message_event(message))
        return message

    def save(self) -> None:
        """Write what has changed. Only a query of your own over these tables needs to call it."""
        # Updates go first, so that an ended run makes way for the next.
        for row in sorted(self._rows.values(), key=lambda row: row.id not in self._stored):
            values = _snapshot(row)
            if (stored := self._stored.get(row.id)) is None:
                fast_rows.insert(row)
            elif names := [name for name, value in values.items() if value != stored[name]]:
                fast_rows.update(row, names)
            self._stored[row.id] = values

    def _track(self, row: R) -> R:
        if row.id not in self._rows:
            if isinstance(row, Run):
                row.home = self.home
            self._rows[row.id] = row
            self._stored[row.id] = _snapshot(row)
            self._first_status[row.id] = _status(row)
        return cast(R, self._rows[row.id])

    def _finish(self) -> None:
        changed = [row for row in self._rows.values() if _status(row) != self._first_status.get(row.id, "")]
        runs = [row for row in changed if isinstance(row, Run)]
        for run in runs:
            run.revision += 1
        self.save()
        self._record_calls(changed)
        for row in changed:
            if isinstance(row, ToolCall):
                self._events.append(announcements.call_event(row))
                tell_each(announcements.on_call_status, self.get(Run, row.run_id), row)
            elif isinstance(row, InboxItem):
                self._announce_item(row)
        # A run's frame follows all else that the change brought, and the frames of the runs below it.
        runs.sort(key=lambda run: run.parent_id is None)
        self._events += map(announcements.run_event, runs)
        if self._events:
            news.publish(self.home.id, *self._events)
        # Listeners go last. A client may disconnect on their events, and must have had all the others by then.
        for run in runs:
            tell_each(announcements.on_run_status, run)

    def _record_calls(self, changed: list[Row]) -> None:
        calls: dict[str, InboxItem | None] = {row.id: None for row in changed if isinstance(row, ToolCall)}
        # Where an item has replaced another, the newer comes later.
        calls |= {row.call_id: row for row in changed if isinstance(row, InboxItem) and row.call_id}
        for call_id, item in calls.items():
            call = self.get(ToolCall, call_id)
            for record in announcements.on_call_change:
                record(self.get(Run, call.run_id), call, item)

    def _announce_item(self, item: InboxItem) -> None:
        event = announcements.item_event(item)
        self._events.append(event)
        for topic in announcements.topics_of(item):
            news.publish(topic, event)
        is_vote = item.is_open and item.id in self._first_status
        tell_each(announcements.on_item_vote if is_vote else announcements.on_item_status, item)

    def announce(self, event: news.Event) -> None:
        """Send a frame of your own to the home transcript's sockets."""
        self._events.append(event)


def _snapshot(row: Row) -> dict[str, object]:
    """JSON is kept as text, which shows a change made in place, and tells 1 from true."""
    values = row.__dict__
    return {name: repr(values[name]) if is_json else values[name] for name, is_json in _columns(type(row))}


@cache
def _columns(model: Any) -> list[tuple[str, bool]]:
    return [(field.attname, isinstance(field, JSONText)) for field in model._meta.concrete_fields]


def _status(row: Row) -> str:
    if isinstance(row, InboxItem):
        return f"{row.status} {len(row.decisions)}"
    return row.status_shown if isinstance(row, Run) else getattr(row, "status", "")


@contextmanager
def locked(home_id: str) -> Iterator[Tree]:
    """It may be entered again for the same tree. Refuse before you change anything, since no savepoint is made."""
    outer: Tree | None = getattr(_thread, "tree", None)
    if outer and outer.home.id == home_id:
        yield outer
        return
    with transaction.atomic():
        if (home := fast_rows.lock(Transcript, home_id)) is None:
            raise Gone("The conversation has been deleted.")
        _thread.tree = tree = Tree(home)
        try:
            yield tree
            tree._finish()
        finally:
            _thread.tree = outer


def current_tree() -> Tree:
    """For a tool's `Wait.begin` or `EndTurn.apply`, which the loop calls with the tree locked."""
    return cast(Tree, _thread.tree)
