"""Choosing who may read a conversation."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q, QuerySet

from agents.runs.models import Run, Transcript
from agents.runs.models.transcripts import HAS_READERS
from agents.runs.state.tree import locked
from primer_site.core import audit
from primer_site.core.accounts import open_logins
from primer_site.core.fields import groups_problem
from primer_site.core.models import User

# Of users, and of groups.
MAX_READERS = 100


@dataclass(frozen=True)
class Readers:
    users: list[str]
    groups: list[str]

    @classmethod
    def of(cls, home: Transcript) -> "Readers":
        return cls(home.reader_users, home.reader_groups)

    def people(self) -> QuerySet[User]:
        return User.objects.filter(Q(username__in=self.users) | Q(group_ids__overlaps=self.groups))


def checked_users(names: Collection[str]) -> list[str]:
    if len(wanted := set(names)) > MAX_READERS:
        raise ValidationError(f"Name at most {MAX_READERS} people. A group can hold more.", "max_length")
    if unknown := wanted.difference(User.objects.filter(username__in=wanted).values_list("username", flat=True)):
        raise ValidationError(f"There is no user {min(unknown)[:150]}.", "no_such_user")
    return sorted(wanted)


def checked_groups(ids: Collection[str]) -> list[str]:
    if len(wanted := sorted(set(ids))) > MAX_READERS:
        raise ValidationError(f"Name at most {MAX_READERS} groups.", "max_length")
    if problem := groups_problem(wanted):
        raise ValidationError(problem, "no_such_group")
    return wanted


def require_sharer(user: User, owner_id: int) -> None:
    if user.limit:
        raise PermissionDenied("A limited token cannot share a conversation.")
    if user.pk != owner_id:
        raise PermissionDenied("Only its owner can share it.")


def share(home: Transcript, actor: User, readers: Readers) -> None:
    """`readers` replace those that it had, whose sockets are closed."""
    with locked(home.id) as tree:
        before = Readers.of(tree.home)
        if readers != before:
            require_sharer(actor, tree.home.owner_id)
            fields = {"reader_users": readers.users, "reader_groups": readers.groups}
            # Those of its subagents and nodes too.
            below = Run.objects.filter(home=home.id).values("transcript")
            Transcript.objects.filter(id__in=below).update(**fields)
            vars(tree.home).update(fields)
            changes = {"users": [before.users, readers.users], "groups": [before.groups, readers.groups]}
            audit.record(actor, "share", home.kind, home.id, changes)
            open_logins.check_again(*before.people().exclude(pk__in=readers.people()).only("pk"))
    home.reader_users, home.reader_groups = readers.users, readers.groups


def forget_reader(instance: Any, **signal: Any) -> None:
    """Whoever takes the name of a deleted user or group must not get what was shared with it."""
    field, name = ("reader_users", instance.username) if isinstance(instance, User) else ("reader_groups", instance.pk)
    shared = Transcript.objects.filter(HAS_READERS, **{f"{field}__overlaps": [name]})
    for transcript_id, names in shared.select_for_update().order_by("id").values_list("id", field):
        Transcript.objects.filter(id=transcript_id).update(**{field: [each for each in names if each != name]})
