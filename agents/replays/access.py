from django.db.models import Q

from agents.replays.models import Replay
from agents.runs.access import in_conversation, runs_as_another
from agents.runs.models import Transcript
from primer_site.core import access
from primer_site.core.models import User


def _readers(user: User) -> Q:
    """To see a replay of a turn, one must still be allowed to see that turn."""
    sees_original = Q(original_id=None) | access.condition(user, access.VIEW, Transcript, "original__home")
    return access.condition(user, access.VIEW, Transcript, "transcript") & sees_original


access.declare(
    Replay,
    why_not=lambda replay, *_: runs_as_another(replay.transcript),
    view=_readers,
    change=in_conversation(access.CHANGE, "transcript"),
)
