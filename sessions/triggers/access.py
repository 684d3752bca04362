"""Using a trigger is firing it, or choosing what it does."""

from django.db.models import Q

from primer_site.core import access
from primer_site.core.models import Role, User
from sessions.triggers.models import Trigger


def _operators(user: User) -> Q:
    return access.from_role(user, Role.OPERATOR)


def _users(user: User) -> Q:
    runs_it = Q(agent__min_role__in=user.roles) | Q(graph__min_role__in=user.roles)
    return access.from_role(user, Role.OPERATOR, runs_it & (Q(run_as_id=None) | Q(run_as__role__in=user.roles)))


def _why_not(trigger: Trigger) -> str:
    if trigger.run_as and trigger.run_as.role == Role.ADMIN:
        return f"The trigger {trigger} runs as {trigger.run_as.username}, who has rights that you lack."
    return f"The {trigger.target.id_prefix} {trigger.target} needs the {trigger.target.min_role} role."


access.declare(Trigger, why_not=_why_not, view=_operators, use=_users, change=_operators)
