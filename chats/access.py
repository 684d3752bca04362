from django.db.models import Q, QuerySet

from agents.runs.access import ids_shared_with, shared_with, started_by_token, why_read_only
from chats.models import CHAT, Attachment, Chat, ChatQuerySet, Feedback
from primer_site.core import access
from primer_site.core.models import Role, User


def _own_chats(user: User) -> Q:
    # With the kind, the query can use the index of a user's chats.
    return Q(transcript__owner_id=user.pk, transcript__kind=CHAT) & started_by_token(user, "transcript__")


def _readable_chats(user: User) -> Q:
    return _own_chats(user) | access.through("transcript", shared_with(user))


def _own_files(user: User) -> Q:
    return access.through("chat", _own_chats(user))


def _readable_files(user: User) -> Q:
    """Readers get only what a message has."""
    shared = access.through("chat__transcript", shared_with(user))
    in_shared_forks = Attachment.forks.through.objects.filter(shared).values("attachment")
    return _own_files(user) | (Q(is_sent=True) & (shared | Q(pk__in=in_shared_forks)))


access.declare(
    Chat,
    why_not=lambda chat, user, _: why_read_only(chat.transcript, user),
    view=_readable_chats,
    use=_own_chats,
    change=_own_chats,
)
access.declare(Attachment, view=_readable_files, change=_own_files)
# To use one is to make a check of it. Its author reaches it through their chat.
access.declare(
    Feedback,
    view=lambda user: access.from_role(user, Role.OPERATOR),
    use=lambda user: access.from_role(user, Role.OPERATOR),
)


def own_chats(user: User) -> ChatQuerySet:
    return Chat.objects.by_activity().filter(_own_chats(user))


def recent_chats(user: User) -> QuerySet[Chat]:
    """The user's own that are not archived, each once however many versions it has."""
    return own_chats(user).newest_versions().filter(archived=False)


def listed_for(user: User) -> ChatQuerySet:
    """All that the user may view, in a form that a list's indexes serve."""
    return Chat.objects.by_activity().filter(_own_chats(user) | Q(pk__in=ids_shared_with(user, CHAT)))
