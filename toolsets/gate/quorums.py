"""Named approvers: how many people, of which groups, must agree to a call."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from django.utils.text import get_text_list

from primer_site.core.models import Role, User

MAX_APPROVALS = 10


@dataclass(frozen=True, order=True)
class Quorum:
    # A member of any of these counts. With none, an operator does.
    groups: tuple[str, ...] = ()
    count: int = 1

    def __str__(self) -> str:
        if not self.groups:
            return "an operator" if self.count == 1 else f"{self.count} operators"
        return f"{'one' if self.count == 1 else self.count} of {get_text_list(list(self.groups), 'or')}"

    def admits(self, person: User) -> bool:
        is_in = not set(self.groups).isdisjoint(person.group_ids) if self.groups else person.has_role(Role.OPERATOR)
        return is_in and person.is_active and not person.has_lapsed


ONE_OPERATOR = Quorum()


def merged(quorums: Iterable[Quorum]) -> tuple[Quorum, ...]:
    """All are needed. Of those with the same groups, the largest stands."""
    return tuple({quorum.groups: quorum for quorum in sorted(quorums)}.values())


def unmet(quorums: Iterable[Quorum], people: Collection[User]) -> list[Quorum]:
    """What is still needed once these people have agreed. One person counts in each quorum that admits them."""
    left = (Quorum(each.groups, each.count - sum(map(each.admits, people))) for each in quorums)
    return [quorum for quorum in left if quorum.count > 0]


def in_words(quorums: Iterable[Quorum]) -> str:
    return ", and ".join(map(str, quorums))


def as_stored(quorums: Iterable[Quorum]) -> list[dict[str, Any]]:
    return [{"groups": list(quorum.groups), "count": quorum.count} for quorum in quorums]


def from_stored(stored: Iterable[dict[str, Any]]) -> tuple[Quorum, ...]:
    return tuple(Quorum(tuple(each["groups"]), each["count"]) for each in stored)
