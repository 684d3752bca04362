"""Who may see, run and edit an agent. Graphs follow the same rules."""

from typing import Any

from django.db.models import Model, Q

from agents.models import Agent
from primer_site.core import access
from primer_site.core.models import Role, User


def by_minimum_role(user: User) -> Q:
    return Q(min_role__in=user.roles)


def any_for_operators(user: User) -> Q:
    """Operators may view and edit every agent and graph, also one that only admins may run."""
    return access.from_role(user, Role.OPERATOR)


def declare_runnable(model: type[Model]) -> None:
    access.declare(
        model,
        why_not=_needs_role,
        view=lambda user: any_for_operators(user) | by_minimum_role(user),
        use=by_minimum_role,
        change=any_for_operators,
    )


def _needs_role(row: Any) -> str:
    return f"The {row.id_prefix} {row.id} needs the {row.min_role} role."


declare_runnable(Agent)
