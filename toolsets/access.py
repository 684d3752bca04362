"""Who may use a toolset. Its groups bind everyone but admins, whichever agent has it ticked."""

from collections.abc import Collection, Iterable

from django.db.models import Q

from primer_site.core import access
from primer_site.core.errors import Forbidden
from primer_site.core.models import Role, User
from toolsets.contract import SEPARATOR
from toolsets.models import McpToolset


def _users(user: User) -> Q:
    return access.from_role(user, Role.ADMIN) | access.in_its_groups(user)


access.declare(
    McpToolset,
    view=lambda user: access.from_role(user, Role.OPERATOR),
    use=_users,
    change=lambda user: access.from_role(user, Role.ADMIN),
)


def admits(groups: Collection[str], role: str, callers_groups: Collection[str]) -> bool:
    """The same rule, for a run that has only its user's role and groups at hand."""
    caller = User(role=role, group_ids=list(callers_groups))
    return not groups or access.may(caller, access.USE, McpToolset(groups=list(groups)))


def closed_to(user: User) -> list[str]:
    """The ids of the toolsets that the user may not use."""
    if user.has_role(Role.ADMIN):
        return []
    # Kept on the user, who is read anew for each request and transaction. One page asks once for each of its cards.
    known, groups = vars(user).setdefault("_closed_toolsets", {}), tuple(user.group_ids)
    if groups not in known:
        known[groups] = list(McpToolset.objects.exclude(_users(user)).values_list("id", flat=True))
    return known[groups]


def toolsets_of(tool_ids: Iterable[str]) -> set[str]:
    return {tool_id.partition(SEPARATOR)[0] for tool_id in tool_ids}


def require_use_of(tool_ids: Iterable[str], actor: User | None, what: str) -> None:
    """For an edit of an agent or a graph that has, or is to get, these tools."""
    if actor and (closed := toolsets_of(tool_ids).intersection(closed_to(actor))):
        raise Forbidden(f"You are in none of the groups of the toolset {min(closed)}, so you cannot {what} its tools.")
