"""Answers that are being written, on their way from a worker to the processes that show them.

The first delta goes to the transcript's topic. A process with a socket there then asks to follow, and gets the later
deltas of all its answers in one event every 20 to 50 ms. So a process never reads deltas that it has no use for.
"""

import asyncio
from collections import defaultdict
from typing import Any, Self

from agents.runs.engine.lease import Lease
from primer_site.core.runtime import news

GATHER_SECONDS = 0.02
# A busy worker gathers for longer, since a frame costs the web process more than its tokens do.
MORE_FOR_EACH_ANSWER = 0.0003
LONGEST_GATHER_SECONDS = 0.05

_drafts: dict[str, "Draft"] = {}
_grown: set["Draft"] = set()


class Draft:
    def __init__(self, lease: Lease, saw_seq: int) -> None:
        self.run_id, self.topic, self.is_shown = lease.run_id, lease.home_id, lease.is_root
        # Sorts drafts from old to new: by the message answered, the run's attempt, then the model's attempt.
        self.lease, self.key = lease, [saw_seq, lease.attempt, lease.restarts]
        self.text = ""
        self.progress = ""
        # How much of the text each following process has.
        self.followers: dict[str, int] = {}

    def __enter__(self) -> Self:
        _drafts[self.run_id] = self
        return self

    def __exit__(self, *exception: object) -> None:
        # What was not sent yet arrives with the stored message.
        _grown.discard(self)
        if _drafts.get(self.run_id) is self:
            del _drafts[self.run_id]

    def add(self, text: str) -> None:
        if not self.is_shown:
            return
        if not self.text:
            self.text, self.progress = text, ""
            news.post(self.topic, self._delta(0) | {"worker": news.address})
            return
        self.text += text
        if self.followers:
            if not _grown:
                seconds = min(GATHER_SECONDS + MORE_FOR_EACH_ANSWER * len(_drafts), LONGEST_GATHER_SECONDS)
                asyncio.get_running_loop().call_later(seconds, _send_gathered)
            _grown.add(self)

    def report(self, detail: str) -> None:
        self.progress = detail
        if self.is_shown:
            news.post(self.topic, {"type": "progress", "run": self.run_id, "detail": detail})

    def start_over(self, detail: str) -> None:
        had_text, self.text, self.followers = bool(self.text), "", {}
        self.lease.restarts += 1
        self.key = [*self.key[:2], self.lease.restarts]
        if had_text:
            news.post(self.topic, self._delta(0))
        self.report(detail)

    def unsent(self, process: str) -> tuple[str, news.Event]:
        offset, self.followers[process] = self.followers[process], len(self.text)
        return self.topic, self._delta(offset)

    def _delta(self, offset: int) -> news.Event:
        return {"type": "delta", "run": self.run_id, "key": self.key, "offset": offset, "text": self.text[offset:]}


def _send_gathered() -> None:
    batches: defaultdict[str, list[Any]] = defaultdict(list)
    for draft in _grown:
        for process, has in draft.followers.items():
            if has < len(draft.text):
                batches[process].append(draft.unsent(process))
    _grown.clear()
    for process, events in batches.items():
        news.post(process, {"type": "relay", "events": events})


def follow(worker: str, run_id: str, key: list[int], has: int) -> None:
    """Ask a run's worker for its answer past the first `has` characters, and for all that follows."""
    news.post(worker, {"type": "follow", "run": run_id, "process": news.address, "key": key, "has": has})


def on_follow(event: news.Event) -> None:
    draft, process = _drafts.get(event["run"]), event["process"]
    if draft and draft.text:
        has = event["has"] if event["key"] == draft.key else 0
        draft.followers[process] = min(has, draft.followers.get(process, has))
        if draft.followers[process] < len(draft.text):
            news.post(process, {"type": "relay", "events": [draft.unsent(process)]})
    elif draft and draft.progress:
        draft.report(draft.progress)


def on_relay(batch: news.Event) -> None:
    for topic, event in batch["events"]:
        news.hub().tell(topic, event)
