from django.db.models import Q, QuerySet

from agents.runs.access import ids_shared_with, shared_with, started_by_token, why_read_only
from agents.runs.models import Transcript
from primer_site.core import access
from primer_site.core.models import Role, User
from sessions.models import SESSION, Session


def _as_its_transcript(action: access.Action) -> access.Rule:
    def rule(user: User) -> Q:
        if not user.has_role(Role.OPERATOR):
            return Q(owner_id=user.pk) & started_by_token(user, "transcript__")
        # The session's own columns come first, since its indexes are on them.
        of_triggers = Q(trigger__gt="") & access.condition(user, action, Transcript, "transcript")
        return Q(owner_id=user.pk) | of_triggers

    return rule


def _readers(user: User) -> Q:
    return _as_its_transcript(access.VIEW)(user) | access.through("transcript", shared_with(user))


access.declare(
    Session,
    why_not=lambda session, user, _: why_read_only(session.transcript, user),
    view=_readers,
    use=_as_its_transcript(access.USE),
    change=_as_its_transcript(access.CHANGE),
)


def listed_for(user: User) -> QuerySet[Session]:
    """All that the user may view, in a form that a list's indexes serve."""
    return Session.objects.filter(_as_its_transcript(access.VIEW)(user) | Q(pk__in=ids_shared_with(user, SESSION)))
