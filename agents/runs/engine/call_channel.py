"""What a call that is under way can say to its user: how far it has come, and a form that it waits for."""

import asyncio
import math
import time
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from agents.runs.calls.waiting import open_form
from agents.runs.engine.lease import Lease, Lost
from agents.runs.limits import HELD_FORM_SECONDS
from agents.runs.models import CallStatus, InboxItem, Run, ToolCall
from agents.runs.state.tree import Tree
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import patient_db
from primer_site.core.text import storable
from toolsets.contract import Form

REPORT_EVERY_SECONDS = 0.2
MAX_PROGRESS_LENGTH = 300
# The sweep ends the form on time. This is in case no sweep runs.
GRACE_SECONDS = 10


class CallChannel:
    def __init__(self, lease: Lease, call_id: str) -> None:
        self.lease, self.call_id = lease, call_id
        self._unsent: news.Event | None = None
        self._next_at = 0.0
        # A call has one open item at most.
        self._asking = asyncio.Lock()

    def report(self, detail: str, done: float, total: float | None) -> None:
        """Of reports that come close together, the last is sent."""
        numbers = {
            name: each if each and math.isfinite(each) else None for name, each in (("done", done), ("total", total))
        }
        if self._unsent is None:
            asyncio.get_running_loop().call_later(max(self._next_at - time.monotonic(), 0), self._send)
        event = {"type": "call_progress", "run": self.lease.run_id, "call": self.call_id}
        self._unsent = event | numbers | {"detail": storable(detail[:MAX_PROGRESS_LENGTH])}

    def _send(self) -> None:
        event, self._unsent, self._next_at = self._unsent, None, time.monotonic() + REPORT_EVERY_SECONDS
        if event and self.call_id in self.lease.calls:
            news.post(self.lease.home_id, event)

    async def ask(self, form: Form) -> dict[str, Any]:
        async with self._asking:
            try:
                item_id = await self.lease.note(self._open, form)
            except Lost:
                item_id = ""
            read = partial(patient_db, lambda: InboxItem.objects.filter(pk=item_id).first())
            seconds = HELD_FORM_SECONDS + GRACE_SECONDS
            item = await news.wait_until(
                read, lambda row: not (row and row.is_open), self.lease.home_id, seconds, "inbox"
            )
        return item.form_answer if item else {"action": "cancel"}

    def _open(self, tree: Tree, run: Run, form: Form) -> str:
        call = tree.get(ToolCall, self.call_id)
        if call.status != CallStatus.STARTED or tree.find(InboxItem, call_id=call.id, status="open"):
            return ""
        item = open_form(tree, run, call, form, expires_at=timezone.now() + timedelta(seconds=HELD_FORM_SECONDS))
        # It is still under way, and so is `unknown` if the worker dies.
        call.status = CallStatus.STARTED
        return item.id
