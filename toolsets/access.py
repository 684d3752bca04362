"""Who may use a toolset. Its groups bind everyone but admins, whichever agent has it ticked."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.db.models import Q, QuerySet

from primer_site.core import access
from primer_site.core.errors import Forbidden
from primer_site.core.models import Role, User
from primer_site.core.registry import Registry
from toolsets.contract import SEPARATOR
from toolsets.models import Credentials, StoredToolset

# Groups restrict a collection as they do a toolset, so it is listed among toolset ids with this prefix.
COLLECTION = "collection:"
# Among a session's toolsets: one of them uses its owner's own credentials, so it is closed to everyone else.
PERSONAL = "personal:"
closed_besides: Registry[Callable[[User], QuerySet[Any, str]]] = Registry()


def _users(user: User) -> Q:
    return access.from_role(user, Role.ADMIN) | access.in_its_groups(user)


access.declare(
    StoredToolset,
    view=lambda user: access.from_role(user, Role.OPERATOR),
    use=_users,
    change=lambda user: access.from_role(user, Role.ADMIN),
)


def admits(groups: Collection[str], role: str, callers_groups: Collection[str]) -> bool:
    """The same rule, for a run that has only its user's role and groups at hand."""
    caller = User(role=role, group_ids=list(callers_groups))
    return not groups or access.may(caller, access.USE, StoredToolset(groups=list(groups)))


def closed_to(user: User) -> list[str]:
    """The ids of the toolsets and collections that the user may not use."""
    if user.has_role(Role.ADMIN):
        return []
    # Kept on the user, who is read anew for each request and transaction. One page asks once for each of its cards.
    known, groups = vars(user).setdefault("_closed_toolsets", {}), tuple(user.group_ids)
    if groups not in known:
        toolsets = StoredToolset.objects.exclude(_users(user)).order_by().values_list("id", flat=True)
        known[groups] = list(toolsets.union(*(find(user) for find in closed_besides)))
    return known[groups]


def personal_toolsets() -> list[str]:
    """The ids of those that use each user's own credentials."""
    return list(StoredToolset.objects.filter(credentials=Credentials.PER_USER).values_list("id", flat=True))


def is_closed(collection_id: str, user: User) -> bool:
    return COLLECTION + collection_id in closed_to(user)


def toolsets_of(tool_ids: Iterable[str]) -> set[str]:
    return {each if each.startswith(COLLECTION) else each.partition(SEPARATOR)[0] for each in tool_ids}


def require_use_of(tool_ids: Iterable[str], actor: User | None, what: str) -> None:
    """For an edit of an agent or a graph that has, or is to get, these tools."""
    if actor and (closed := toolsets_of(tool_ids).intersection(closed_to(actor))):
        if (collection := min(closed)).startswith(COLLECTION):
            name = collection.removeprefix(COLLECTION)
            raise Forbidden(f"You are in none of the groups of the collection {name}, so you cannot {what} it.")
        raise Forbidden(f"You are in none of the groups of the toolset {min(closed)}, so you cannot {what} its tools.")
