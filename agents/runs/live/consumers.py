"""The socket of a chat or a session."""

import asyncio
from typing import Any
from urllib.parse import parse_qs

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import InterfaceError, OperationalError

from agents.runs.engine.lifecycle import cancel_run
from agents.runs.limits import MAX_CLIENT_ID_LENGTH
from agents.runs.live.feed import Feed, Frame, Partial
from agents.runs.live.viewers import AccessLost, Viewer
from agents.runs.models import Transcript
from agents.runs.sending import Sent
from agents.runs.state.tree import locked
from primer_site.core import access
from primer_site.core.api.errors import DATABASE_AWAY, outage_behind
from primer_site.core.errors import Conflict, Refusal, words_of
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db, db_for
from primer_site.core.server.sockets import LOGGED_OUT, LoggedInConsumer
from primer_site.core.text import parse_json


class TranscriptConsumer(LoggedInConsumer):
    """A subclass names its `kind` of transcript, and says how a message is sent to one."""

    kind: str
    # Those of a "send" frame, each of which is passed to `send_message`.
    send_fields = {"content", "client_id", "output_schema"}

    def send_message(self, sender: User, content: str, client_id: str, output_schema: Any = None) -> Sent:
        raise NotImplementedError

    @property
    def transcript_id(self) -> str:
        return self.scope["url_route"]["kwargs"]["pk"]

    def may_connect(self, user: User) -> bool:
        found = access.restrict(Transcript, user).filter(id=self.transcript_id, kind=self.kind)
        self.owner_id = found.values_list("owner", flat=True).first()
        return self.owner_id is not None

    def open(self) -> Any:
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", [None])[0]
        if after is not None and not (after.isascii() and after.isdigit() and len(after) < 19):
            raise ValidationError("after must be a message's seq.")
        self.viewer = Viewer(self.login, self.transcript_id, is_owner=self.owner_id == self.user.pk)
        self.feed = Feed(self.transcript_id, None if after is None else int(after), self._send_view_of)
        return self._run_feed()

    async def _run_feed(self) -> None:
        try:
            await self.feed.run()
        except AccessLost:
            await self.close(LOGGED_OUT)

    async def _send_view_of(self, frame: Frame) -> None:
        # The feed counts the frame as sent, so it cannot be left to catch up after an outage.
        while True:
            try:
                shown = await self.viewer.view_of(frame)
                break
            except (OperationalError, InterfaceError):
                await asyncio.sleep(1)
        if shown:
            await self.send_frame(shown)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        frame: dict[str, Any] = {}
        try:
            frame = _parse(text_data or bytes_data or "", self.send_fields)
            if frame["type"] == "send":
                sent = await db_for(self.user.pk, lambda: self._send(frame))
                self.feed.expect(sent.run.id)
            else:
                await db(self._cancel, self.feed.partial)
        except Refusal as refusal:
            await self.send_error(refusal.code, refusal.detail, client_id=frame.get("client_id"))
        except ValidationError as error:
            await self.send_error("invalid", words_of(error), client_id=frame.get("client_id"))
        except PermissionDenied as error:
            await self.send_error("permission_denied", str(error), client_id=frame.get("client_id"))
        except (OperationalError, InterfaceError) as error:
            _, code, detail = outage_behind(error) or DATABASE_AWAY
            await self.send_error(code, detail, client_id=frame.get("client_id"))

    def _send(self, frame: dict[str, Any]) -> Sent:
        fields = {name: frame[name] for name in self.send_fields if frame.get(name) is not None}
        return self.send_message(self.user_now(), **{"client_id": ""} | fields)

    def _cancel(self, partial: Partial) -> None:
        person = self.user_now()
        with locked(self.transcript_id) as tree:
            access.require(person, access.USE, tree.home)
            if not (runs := tree.live_runs()):
                raise Conflict("No run is going.", "run_ended")
            for run in reversed(runs):
                cancel_run(run, partial.text if partial.run == run.id else "", partial.saw_seq)


def _parse(text: str | bytes, send_fields: set[str]) -> dict[str, Any]:
    try:
        frame = parse_json(text)
    except ValueError as error:
        raise ValidationError(f"The frame is not usable JSON: {error}.") from None
    if not isinstance(frame, dict) or frame.get("type") not in ("send", "cancel"):
        raise ValidationError('A frame is an object whose type is "send" or "cancel".')
    if unknown := frame.keys() - ({"type", *send_fields} if frame["type"] == "send" else {"type"}):
        raise ValidationError(f"There is no field named {min(unknown)}.")
    if frame["type"] == "send" and not isinstance(frame.get("content"), str):
        raise ValidationError("content must be text.")
    client_id = "" if frame.get("client_id") is None else frame["client_id"]
    if not isinstance(client_id, str) or len(client_id) > MAX_CLIENT_ID_LENGTH:
        raise ValidationError(f"client_id must be text of at most {MAX_CLIENT_ID_LENGTH} characters.")
    return frame
