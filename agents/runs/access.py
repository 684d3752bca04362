"""Who may read and steer a conversation, and who may settle what it waits for."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q

from agents.runs.models import InboxItem, Run, Step, ToolCall, Transcript
from agents.runs.models.inbox import ANSWERED_KINDS
from agents.runs.models.transcripts import HAS_READERS
from primer_site.core import access
from primer_site.core.models import Role, User
from toolsets.access import PERSONAL, closed_to

OWN_REQUEST = "You asked for this, so someone else must decide it."


def started_by_token(user: User, via: str = "") -> Q:
    """A limited token reaches only the conversations that it started. `via` leads to the transcript."""
    return Q((f"{via}token_id", user.limit.token_id)) if user.limit else access.ALL


def _own(user: User) -> Q:
    return Q(owner_id=user.pk) & started_by_token(user)


def _shared(user: User) -> Q:
    """A trigger's session is open to the operators who could have run its agents, with all their tools, themselves."""
    if not user.has_role(Role.OPERATOR):
        return access.NONE
    return Q(shared=True, min_role__in=user.roles) & ~Q(toolsets__overlaps=[*closed_to(user), PERSONAL])


def participants(user: User) -> Q:
    return _own(user) | _shared(user)


def shared_with(user: User) -> Q:
    """What its owner has let the user read. That gives no other right, and nothing to a limited token."""
    if user.limit:
        return access.NONE
    return HAS_READERS & (Q(reader_users__overlaps=[user.username]) | Q(reader_groups__overlaps=user.group_ids))


def ids_shared_with(user: User, kind: str) -> list[str]:
    """For a list. With none, its query stays one that an index of the user's own rows answers in order."""
    of_others = Transcript.objects.filter(shared_with(user), kind=kind).exclude(owner_id=user.pk)
    return list(of_others.values_list("id", flat=True))


def readers(user: User) -> Q:
    return participants(user) | shared_with(user)


def is_only_reader(user: User, home: Transcript) -> bool:
    """For someone who may view it: whether that is only because it was shared with them."""
    return not access.holds(participants(user), home)


def find_run_to_copy(user: User, run_id: str) -> Run:
    """A copy, such as a check, would outlast the owner's permission to read."""
    run = access.find(Run.objects.select_related("home"), user, pk=run_id)
    if is_only_reader(user, run.home):
        raise PermissionDenied(why_read_only(run.home, user))
    return run


def writers(user: User) -> Q:
    """A run acts with its owner's rights, so whoever steers it must have those rights too."""
    return _own(user) | (_shared(user) & Q(owner__role__in=user.roles))


def runs_as_another(home: Transcript, *_: object) -> str:
    return f"This runs as {home.owner.username}, who has rights that you lack. You can read it, and not steer it."


def why_read_only(home: Transcript, user: User, *_: object) -> str:
    if is_only_reader(user, home):
        return f"{home.owner.username} has shared this with you to read. Only they can change or copy it."
    return runs_as_another(home)


def in_conversation(action: access.Action, via: str) -> access.Rule:
    """The rule for a row that belongs to a conversation. `via` leads to its home transcript."""
    return lambda user: access.condition(user, action, Transcript, via)


def _own_items(user: User) -> Q:
    return Q(owner_id=user.pk) & started_by_token(user, "run__home__")


def _items_in_sight(user: User) -> Q:
    """Admins see what waits for named approvers, so that they can tell when it is stuck."""
    is_named = ~Q(approver_groups=[])
    of_sessions = is_named & access.through("run__home", participants(user))
    overseen = is_named if user.has_role(Role.ADMIN) else access.from_role(user, Role.OPERATOR, of_sessions)
    return _own_items(user) | _items_of_operators(user, participants) | _items_of_groups(user) | overseen


def _items_to_settle(user: User) -> Q:
    allowed = (_own_items(user) & Q(owner_may_settle=True)) | _items_of_operators(user, writers)
    return (allowed | _items_of_groups(user)) & ~Q(barred__overlaps=[user.username])


def _items_of_groups(user: User) -> Q:
    return access.NONE if user.limit else Q(approver_groups__overlaps=user.group_ids)


def _items_of_operators(user: User, conversations: access.Rule) -> Q:
    """Any operator decides an approval. A question is part of its conversation, and its answer steers the run."""
    if not user.has_role(Role.OPERATOR):
        return access.NONE
    within_reach = ~Q(kind__in=ANSWERED_KINDS) | access.through("run__home", conversations(user))
    return Q(for_operators=True) & within_reach


def _cannot_settle(item: InboxItem, user: User, action: access.Action) -> str:
    if item.kind in ANSWERED_KINDS:
        return runs_as_another(item.run.home)
    if user.username in item.barred:
        return OWN_REQUEST
    if item.approver_groups:
        return f"Only a member of {' or '.join(item.approver_groups)} may decide this."
    return "An operator must decide this."


access.declare(Transcript, why_not=why_read_only, view=readers, use=writers, change=writers)
access.declare(
    Run,
    why_not=lambda run, user, _: why_read_only(run.home, user),
    view=in_conversation(access.VIEW, "home"),
    use=in_conversation(access.USE, "home"),
)
access.declare(Step, view=in_conversation(access.VIEW, "run__home"))
access.declare(ToolCall, view=in_conversation(access.VIEW, "run__home"))
access.declare(InboxItem, why_not=_cannot_settle, view=_items_in_sight, decide=_items_to_settle)
