from django.db.models import Q

from agents.runs.access import runs_as_another, started_by_token
from agents.runs.models import Transcript
from primer_site.core import access
from primer_site.core.models import Role, User
from sessions.models import Session


def _as_its_transcript(action: access.Action) -> access.Rule:
    def rule(user: User) -> Q:
        if not user.has_role(Role.OPERATOR):
            return Q(owner_id=user.pk) & started_by_token(user, "transcript__")
        # The session's own columns come first, since its indexes are on them.
        of_triggers = Q(trigger__gt="") & access.condition(user, action, Transcript, "transcript")
        return Q(owner_id=user.pk) | of_triggers

    return rule


access.declare(
    Session,
    why_not=lambda session, *_: runs_as_another(session.transcript),
    view=_as_its_transcript(access.VIEW),
    use=_as_its_transcript(access.USE),
    change=_as_its_transcript(access.CHANGE),
)
