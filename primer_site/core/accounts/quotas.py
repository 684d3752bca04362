"""How much one user may store, in all their workspaces and chat attachments together."""

import sys
from collections.abc import Callable

from django.conf import settings

from primer_site.core.errors import TooLarge
from primer_site.core.files.disk_space import MB
from primer_site.core.models import User
from primer_site.core.registry import Registry

# A file or folder counts as at least this, so that very many empty ones reach the quota too.
BLOCK_BYTES = 4096

# Each app that stores files adds a function that gives a user's bytes.
bytes_stored_by: Registry[Callable[[User], int]] = Registry()


class OverQuota(TooLarge):
    code = "quota_exceeded"


def in_bytes(quota_mb: int) -> int:
    """Zero means no quota."""
    return quota_mb * MB or sys.maxsize


def room_left(user: User) -> int:
    return in_bytes(settings.PRIMER_USER_QUOTA_MB) - sum(count(user) for count in bytes_stored_by)


def describe(user: User) -> str:
    return f"the quota of {settings.PRIMER_USER_QUOTA_MB:,} MB for all of {user}'s workspaces and attachments"


def require_room(user: User, size: int) -> None:
    """To hold against other writes at the same time, call it with the user locked."""
    if size > 0 and size > room_left(user):
        raise OverQuota(f"This would pass {describe(user)}. Delete some, or ask an admin to raise the quota.")
