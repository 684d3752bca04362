"""What one person may see of a conversation's frames, on its socket or its event stream."""

import time

from agents.runs.live.feed import DELETED, Frame
from agents.runs.models import InboxItem, Transcript
from agents.runs.sources import open_citations
from primer_site.core import access
from primer_site.core.accounts.open_logins import Login
from primer_site.core.errors import Gone
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db

# How long the access of someone other than the owner is trusted between two messages.
READER_TRUSTED_SECONDS = 1


class AccessLost(Gone):
    def __init__(self) -> None:
        super().__init__("You can no longer read this conversation.")


class Viewer:
    def __init__(self, login: Login, transcript_id: str, is_owner: bool) -> None:
        self.login, self.transcript_id, self.is_owner = login, transcript_id, is_owner
        self.checked_at = time.monotonic()

    def may_read(self) -> bool:
        return self._reader() is not None

    async def view_of(self, frame: Frame) -> Frame | None:
        """None if the frame is not for them. Raises AccessLost."""
        if not self._needs_check(frame):
            return frame
        self.checked_at = time.monotonic()
        return await db(self._checked, frame)

    def _needs_check(self, frame: Frame) -> bool:
        if self.is_owner:
            return frame["type"] == "message" and bool(frame["message"]["citations"])
        return frame["type"] in ("message", "inbox") or time.monotonic() - self.checked_at > READER_TRUSTED_SECONDS

    def _checked(self, frame: Frame) -> Frame | None:
        if (user := self._reader()) is None:
            raise AccessLost if Transcript.objects.filter(id=self.transcript_id).exists() else Gone(DELETED)
        if frame["type"] == "inbox":
            return frame if access.restrict(InboxItem, user).filter(id=frame["item"]["id"]).exists() else None
        if frame["type"] == "message":
            message = frame["message"]
            return frame | {"message": message | {"citations": open_citations(message["citations"], user)}}
        return frame

    def _reader(self) -> User | None:
        user = self.login.user_now()
        return user if user and access.restrict(Transcript, user).filter(id=self.transcript_id).exists() else None
