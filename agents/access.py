"""Who may see, run and edit an agent. Graphs follow the same rules."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

from agents.models import Agent
from primer_site.core import access
from primer_site.core.models import Role, User
from toolsets.access import closed_to, toolsets_of

M = TypeVar("M", bound=Model)


def known_to(model: type[M], user: User) -> QuerySet[M]:
    """Outside its groups, or a limited token's list, it does not exist. One that needs a higher role is refused."""
    return model._default_manager.filter(_within_reach(model, user))


def _within_reach(model: type[Model], user: User) -> Q:
    """Groups bind members. A limited token names agents, and no graphs."""
    if user.limit:
        return Q(pk__in=user.limit.agents if model is Agent else []) & access.in_its_groups(user)
    return access.ALL if user.has_role(Role.OPERATOR) else access.in_its_groups(user)


def declare_runnable(model: type[Model], having: Callable[[list[str]], list[str]]) -> None:
    """`having` gives the ids of those that have a tool of any of these toolsets."""

    def users(user: User) -> Q:
        return Q(min_role__in=user.roles) & _within_reach(model, user)

    def editors(user: User) -> Q:
        """Operators edit them all, also one that only admins may run, but none with tools that they may not use."""
        if not user.has_role(Role.OPERATOR):
            return access.NONE
        return ~Q(pk__in=having(closed)) if (closed := closed_to(user)) else access.ALL

    access.declare(
        model,
        why_not=_why_not,
        view=lambda user: access.from_role(user, Role.OPERATOR) | users(user),
        use=users,
        change=editors,
    )


def _why_not(row: Any, user: User, action: access.Action) -> str:
    if action == access.CHANGE:
        return f"The {row.id_prefix} {row.id} has tools or documents that are only for groups which you are not in."
    if row.min_role in user.roles:
        return f"The {row.id_prefix} {row.id} is not open to {'this token' if user.limit else 'your groups'}."
    return f"The {row.id_prefix} {row.id} needs the {row.min_role} role."


def agents_having(toolset_ids: list[str]) -> list[str]:
    agents = Agent.objects.only("tools", "collections")
    return [agent.id for agent in agents if not toolsets_of(agent.reach).isdisjoint(toolset_ids)]


def may_read_prompts(user: User) -> bool:
    return user.has_role(Role.OPERATOR)


declare_runnable(Agent, agents_having)
