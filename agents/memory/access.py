"""A memory is its user's alone."""

from django.db.models import Q

from agents.memory.models import Memory
from primer_site.core import access
from primer_site.core.models import User


def _own(user: User) -> Q:
    return access.NONE if user.limit else Q(user_id=user.pk, forgotten_at=None)


access.declare(Memory, view=_own, change=_own)
