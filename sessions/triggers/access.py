"""Using a trigger is firing it, or choosing what it does."""

from django.db.models import Q

from agents.access import agents_having
from agents.workspaces.access import REPOSITORY
from primer_site.core import access
from primer_site.core.models import Role, User
from sessions.graphs.models import Graph
from sessions.triggers.models import Trigger
from toolsets.access import closed_to, personal_toolsets, toolsets_of


def _operators(user: User) -> Q:
    return access.from_role(user, Role.OPERATOR)


def _users(user: User) -> Q:
    """One must be able to run its agent or graph, with all its tools, oneself."""
    if not user.has_role(Role.OPERATOR):
        return access.NONE
    runs_it = Q(agent__min_role__in=user.roles) | Q(graph__min_role__in=user.roles)
    if closed := closed_to(user):
        repositories = [each.removeprefix(REPOSITORY) for each in closed if each.startswith(REPOSITORY)]
        runs_it &= ~Q(repository_id__in=repositories) & ~Q(workspace__repository_id__in=repositories)
        runs_it &= _has_none_of(closed)
    if personal := personal_toolsets():
        runs_it &= Q(run_as_id=None) | Q(run_as_id=user.pk) | _has_none_of(personal)
    return runs_it & (Q(run_as_id=None) | Q(run_as__role__in=user.roles))


def _has_none_of(toolsets: list[str]) -> Q:
    fired = Graph.objects.filter(triggers__isnull=False).distinct()
    graphs = [graph.id for graph in fired if not toolsets_of(graph.all_tools()).isdisjoint(toolsets)]
    return ~Q(agent_id__in=agents_having(toolsets)) & ~Q(graph_id__in=graphs)


def _why_not(trigger: Trigger, user: User, action: access.Action) -> str:
    target = trigger.target
    uses_own = not Trigger.objects.filter(_has_none_of(personal_toolsets()), pk=trigger.pk).exists()
    if uses_own and trigger.run_as not in (None, user):
        return f"The trigger {trigger} uses the accounts that {trigger.run_as} has connected, so only they may fire it."
    if trigger.run_as and trigger.run_as.role == Role.ADMIN:
        return f"The trigger {trigger} runs as {trigger.run_as.username}, who has rights that you lack."
    repository = trigger.workspace.repository_id if trigger.workspace else trigger.repository_id
    if f"{REPOSITORY}{repository}" in closed_to(user):
        return f"The repository {repository} is only for groups which you are not in."
    if target.min_role in user.roles:
        return f"The {target.id_prefix} {target} has tools that are only for groups which you are not in."
    return f"The {target.id_prefix} {target} needs the {target.min_role} role."


access.declare(Trigger, why_not=_why_not, view=_operators, use=_users, change=_operators)
