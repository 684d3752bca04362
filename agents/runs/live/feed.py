"""The frames of one socket. It orders incoming events, and reads the database to fill any gap."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.db import InterfaceError, OperationalError

from agents.runs.live import drafts
from agents.runs.models import ENDED, InboxItem, Message, Run, RunStatus, Transcript
from agents.runs.state import announcements
from primer_site.core.db import fast_rows
from primer_site.core.errors import Gone
from primer_site.core.runtime import news, worker
from primer_site.core.runtime.event_loop import db

Frame = dict[str, Any]

MAX_QUEUED_EVENTS = 2000
PAGE = 200
# The most text that is buffered for a slow client. Anything more is read again from the database.
MAX_HELD_CHARACTERS = 1_000_000
RUNS_REMEMBERED = 20
# With no news for this long, read the database: often while a worker should be busy, else seldom.
BUSY_POLL_SECONDS = 2
IDLE_POLL_SECONDS = 30
# The more sockets there are, the less often each polls, so that polling cannot starve the runs.
MAX_BUSY_POLLS_A_SECOND = 25
ASK_AGAIN_SECONDS = 0.25
BUSY = (RunStatus.QUEUED, RunStatus.RUNNING)
DELETED = "The conversation has been deleted."
NO_WORKER = "No worker is running. The message is kept, and is answered as soon as one starts."


@dataclass
class SentRun:
    """The last that the client was told of a run."""

    revision: int = 0
    status: str = RunStatus.QUEUED
    worker: str = ""


@dataclass
class Partial:
    """What the client has of the answer being written."""

    run: str = ""
    key: list[int] = field(default_factory=lambda: [-1])
    text: str = ""

    @property
    def saw_seq(self) -> int:
        return self.key[0]


class Feed:
    busy: ClassVar[set["Feed"]] = set()

    def __init__(self, transcript_id: str, after: int | None, send: Callable[[Frame], Awaitable[None]]) -> None:
        self.transcript_id, self.after, self.send_frame = transcript_id, after, send
        self.seq = self.first_seq = self.answered_seq = 0
        self.runs: dict[str, SentRun] = {}
        # How many decisions each had when it was last sent.
        self.open_items: dict[str, int] = {}
        self.partial = Partial()
        self.events: deque[news.Event] = deque()
        self.queued_characters, self.page_length = 0, 8
        self.heard = asyncio.Event()
        self.last_news = self.last_asked = 0.0
        self.is_ready = self.said_no_worker = self.is_sending = False

    async def send(self, frame: Frame) -> None:
        """It waits while the client is not reading."""
        self.is_sending = True
        await self.send_frame(frame)
        self.is_sending = False

    async def run(self) -> None:
        """Until cancelled. Raises Gone if the transcript is deleted."""
        async with news.listening(self.transcript_id, self.hear):
            await self.catch_up()
            self.is_ready = True
            await self.send({"type": "ready"})
            self.ask_for_text()
            ticker = asyncio.create_task(self.tick())
            try:
                while True:
                    await self.heard.wait()
                    self.heard.clear()
                    while self.events:
                        self.queued_characters -= _characters_in(self.events[0])
                        try:
                            await self.handle(self.events.popleft())
                        except (OperationalError, InterfaceError):
                            await asyncio.sleep(1)
                            self.hear(news.MISSED)
            finally:
                ticker.cancel()
                self.busy.discard(self)

    def hear(self, event: news.Event) -> None:
        is_behind = self.is_sending and self.queued_characters > MAX_HELD_CHARACTERS
        if is_behind or len(self.events) >= MAX_QUEUED_EVENTS:
            self.events.clear()
            event, self.queued_characters = news.MISSED, 0
        self.events.append(event)
        self.queued_characters += _characters_in(event)
        self.last_news = time.monotonic()
        self.heard.set()

    def expect(self, run_id: str) -> None:
        """The client has caused this run, and must hear of it even if all news is lost."""
        self.runs.setdefault(run_id, SentRun())

    async def tick(self) -> None:
        self.last_news = time.monotonic()
        while True:
            await asyncio.sleep(1)
            if any(run.status in BUSY for run in self.runs.values()):
                self.busy.add(self)
                patience = max(BUSY_POLL_SECONDS, len(self.busy) / MAX_BUSY_POLLS_A_SECOND)
            else:
                self.busy.discard(self)
                patience = IDLE_POLL_SECONDS
            if time.monotonic() - self.last_news > patience:
                self.hear(news.MISSED)

    async def handle(self, event: news.Event) -> None:
        match event["type"]:
            case "missed":
                await self.catch_up()
                self.ask_for_text()
            case "delta":
                if event["key"][0] > self.seq:
                    await self.catch_up()
                await self.send_delta(event)
            case "message":
                if event["message"]["seq"] > self.seq + 1:
                    await self.catch_up()
                await self.send_message(event)
            case "run":
                if event["seq"] > self.seq:
                    await self.catch_up()
                if event["run"]["status"] != RunStatus.QUEUED:
                    await self.say_no_worker(event, False)
                await self.send_run(event)
            case "inbox":
                await self.send_item(event)
            case _ if not self.has_ended(event.get("run")):
                await self.send(event)

    def has_ended(self, run_id: str | None) -> bool:
        return run_id in self.runs and self.runs[run_id].status in ENDED

    async def send_delta(self, event: news.Event) -> None:
        run_id, key, offset = event["run"], event["key"], event["offset"]
        if key < self.partial.key or key[0] < self.answered_seq or self.has_ended(run_id):
            return
        is_new = key > self.partial.key
        has = 0 if is_new else len(self.partial.text)
        if offset > has:
            if time.monotonic() - self.last_asked > ASK_AGAIN_SECONDS:
                self.ask_for_text()
            return
        text = event["text"][has - offset :]
        if is_new:
            self.partial = Partial(run_id, key)
        self.partial.text += text
        if text or is_new:
            await self.send({"type": "delta", "run": run_id, "offset": has, "text": text})
        if "worker" in event:
            drafts.follow(event["worker"], run_id, key, len(self.partial.text))

    def ask_for_text(self) -> None:
        self.last_asked = time.monotonic()
        for run_id, run in self.runs.items():
            if run.worker:
                drafts.follow(run.worker, run_id, self.partial.key, len(self.partial.text))

    async def send_message(self, event: news.Event) -> None:
        message = event["message"]
        if message["seq"] <= self.seq:
            return
        self.seq = message["seq"]
        if message["role"] == "assistant":
            # The deltas add up to the whole answer, for a client that reads only those.
            sent = self.partial.text if self.partial.saw_seq == event["saw_seq"] else ""
            has = len(sent) if message["content"].startswith(sent) else 0
            if self.is_ready and (rest := message["content"][has:]):
                await self.send({"type": "delta", "run": message["run"], "offset": has, "text": rest})
            self.answered_seq, self.partial = self.seq, Partial()
        await self.send({"type": "message", "message": message})

    async def send_run(self, event: news.Event) -> None:
        run = event["run"]
        known = self.runs.setdefault(run["id"], SentRun())
        if event["revision"] >= known.revision:
            known.worker = event["worker"]
        if event["revision"] > known.revision:
            known.revision, known.status = event["revision"], run["status"]
            await self.send({"type": "run", "run": run})
        if len(self.runs) > RUNS_REMEMBERED:
            del self.runs[next(iter(self.runs))]

    async def send_item(self, event: news.Event) -> None:
        item = event["item"]
        if item["status"] != "open":
            self.open_items.pop(item["id"], None)
        elif self.open_items.get(item["id"], -1) >= len(item["decisions"]):
            return
        else:
            self.open_items[item["id"]] = len(item["decisions"])
        await self.send(event)

    async def catch_up(self) -> None:
        # Runs are read before messages and sent after them, so a run's last frame follows all its messages.
        live = [run_id for run_id in self.runs if not self.has_ended(run_id)]
        last_seq, runs, items, no_worker = await db(self.read_state, live, list(self.open_items))
        if not self.is_ready:
            self.seq = self.first_seq = last_seq if self.after is None else min(self.after, last_seq)
        while self.seq < last_seq and (messages := await db(self.read_messages)):
            for message in messages:
                await self.send_message(message)
        for item in items:
            await self.send_item(item)
        if runs and not no_worker:
            await self.say_no_worker(runs[-1], False)
        for run in runs:
            if not self.is_ready and self.after is None and run["run"]["status"] in ENDED:
                self.runs[run["run"]["id"]] = SentRun(run["revision"], run["run"]["status"])
            await self.send_run(run)
        if no_worker:
            await self.say_no_worker(runs[-1], True)

    async def say_no_worker(self, event: news.Event, no_worker: bool) -> None:
        if no_worker != self.said_no_worker:
            self.said_no_worker = no_worker
            detail = {"code": "no_worker", "detail": NO_WORKER} if no_worker else {"detail": ""}
            await self.send({"type": "progress", "run": event["run"]["id"]} | detail)

    def read_state(self, live: list[str], open_items: list[str]) -> tuple[int, list[Frame], list[Frame], bool]:
        transcript = fast_rows.get(Transcript, self.transcript_id)
        if transcript is None:
            raise Gone(DELETED)
        if not transcript.shown_run_id:
            return transcript.last_seq, [], [], False
        found = Run.objects.filter(id__in={*live, transcript.newest_run_id, transcript.compaction_id}).select_related(
            "home"
        )
        runs = sorted(found, key=lambda run: run.created_at)
        items = list(InboxItem.objects.filter(id__in=open_items))
        if parked := [run.id for run in runs if run.open_items]:
            items += InboxItem.objects.open().filter(run__root_id__in=parked).order_by("created_at")
        no_worker = any(run.status in BUSY for run in runs) and not worker.live_workers().exists()
        last_seq = max([transcript.last_seq, *(run.home.last_seq for run in runs)])
        return last_seq, list(map(announcements.run_event, runs)), list(map(announcements.item_event, items)), no_worker

    def read_messages(self) -> list[news.Event]:
        messages = Message.objects.filter(transcript_id=self.transcript_id, seq__gt=self.seq).order_by("seq")
        page, characters = [], 0
        for message in messages[: self.page_length]:
            page.append(announcements.message_event(message))
            if (characters := characters + _characters_in(page[-1])) > MAX_HELD_CHARACTERS:
                break
        self.page_length = min(2 * len(page) + 1, PAGE)
        return page


def _characters_in(value: Any) -> int:
    if isinstance(value, dict | list):
        return sum(map(_characters_in, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 1
