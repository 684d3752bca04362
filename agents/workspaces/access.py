"""Viewing a workspace is reading its files. Using it is writing them, running a session in it or deleting it.

Changing it is editing its settings, which an admin may do without viewing it.
"""

from typing import Any

from django.db.models import CharField, Q, QuerySet, Value
from django.db.models.functions import Concat

from agents.runs.models import Transcript
from agents.workspaces.models import Repository, Workspace
from primer_site.core import access
from primer_site.core.models import Role, User
from toolsets.access import closed_to

# Groups close a repository just as they close a toolset, so it stands among their ids, after this.
REPOSITORY = "repository:"


def _readers(user: User) -> Q:
    return _own(user) | _shared(user)


def _own(user: User) -> Q:
    if user.limit:
        started = Transcript.objects.filter(owner_id=user.pk, token_id=user.limit.token_id)
        return Q(owner_id=user.pk, id__in=started.values("workspace_id"))
    return Q(owner_id=user.pk)


def _shared(user: User) -> Q:
    """A trigger's workspace is closed to whoever may not read a session that ran in it."""
    if user.has_role(Role.ADMIN):
        return Q(shared_with_operators=True)
    if not user.has_role(Role.OPERATOR):
        return access.NONE
    beyond = Transcript.objects.filter(Q(min_role=Role.ADMIN) | Q(shared=True, toolsets__overlaps=closed_to(user)))
    return Q(shared_with_operators=True) & ~Q(id__in=beyond.values("workspace_id"))


def _writers(user: User) -> Q:
    """Its files steer the runs that read them, which act with the owner's rights."""
    return _own(user) | (_shared(user) & Q(owner__role__in=user.roles))


def _editors(user: User) -> Q:
    return _writers(user) | access.from_role(user, Role.ADMIN)


def _why_not(workspace: Workspace, *_: object) -> str:
    if not workspace.shared_with_operators:
        return f"This workspace is {workspace.owner.username}'s. You can only change its settings."
    return f"This workspace is {workspace.owner.username}'s, who has rights that you lack. You can only read it."


access.declare(Workspace, why_not=_why_not, view=_readers, use=_writers, change=_editors)


def _repository_users(user: User) -> Q:
    return access.NONE if user.limit else access.from_role(user, Role.ADMIN) | access.in_its_groups(user)


access.declare(
    Repository,
    why_not=lambda repository, user, _: f"{user.username} is in none of the groups of the repository {repository}.",
    view=_repository_users,
    use=_repository_users,
    change=lambda user: access.from_role(user, Role.ADMIN),
)


def closed_repositories(user: User) -> QuerySet[Any, str]:
    closed = Repository.objects.exclude(_repository_users(user)).order_by()
    return closed.values_list(Concat(Value(REPOSITORY), "id", output_field=CharField()), flat=True)


def listed_for(user: User) -> QuerySet[Workspace]:
    """Those that the user may know of."""
    may_view, may_change = (access.condition(user, action, Workspace) for action in (access.VIEW, access.CHANGE))
    return Workspace.objects.filter(may_view | may_change).select_related("owner")
