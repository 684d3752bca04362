from django.db.models import Q

from agents.runs.access import started_by_token
from chats.models import CHAT, Attachment, Chat
from primer_site.core import access
from primer_site.core.models import User


def _own_chats(user: User) -> Q:
    # With the kind, the query can use the index of a user's chats.
    return Q(transcript__owner_id=user.pk, transcript__kind=CHAT) & started_by_token(user, "transcript__")


def _own_files(user: User) -> Q:
    return access.condition(user, access.VIEW, Chat, "chat")


access.declare(Chat, view=_own_chats, use=_own_chats, change=_own_chats)
access.declare(Attachment, view=_own_files, change=_own_files)
