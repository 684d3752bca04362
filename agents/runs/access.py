"""Who may read and steer a conversation, and who may settle what it waits for."""

from django.db.models import Q

from agents.runs.models import InboxItem, ItemKind, Run, Step, ToolCall, Transcript
from primer_site.core import access
from primer_site.core.models import Role, User


def readers(user: User) -> Q:
    """A trigger's session is also open to the operators who could have run its agents themselves."""
    return Q(owner_id=user.pk) | access.from_role(user, Role.OPERATOR, Q(shared=True, min_role__in=user.roles))


def writers(user: User) -> Q:
    """A run acts with its owner's rights, so whoever steers it must have those rights too."""
    return Q(owner_id=user.pk) | (readers(user) & Q(owner__role__in=user.roles))


def runs_as_another(home: Transcript) -> str:
    return f"This runs as {home.owner.username}, who has rights that you lack. You can read it, and not steer it."


def in_conversation(action: access.Action, via: str) -> access.Rule:
    """The rule for a row that belongs to a conversation. `via` leads to its home transcript."""
    return lambda user: access.condition(user, action, Transcript, via)


def _items_in_sight(user: User) -> Q:
    return Q(owner_id=user.pk) | _items_of_operators(user, access.VIEW)


def _items_to_settle(user: User) -> Q:
    return Q(owner_id=user.pk, owner_may_settle=True) | _items_of_operators(user, access.USE)


def _items_of_operators(user: User, action: access.Action) -> Q:
    """Any operator decides an approval. A question is part of its conversation, and its answer steers the run."""
    question = Q(kind=ItemKind.QUESTION)
    within_reach = ~question | access.condition(user, action, Transcript, "run__home")
    return access.from_role(user, Role.OPERATOR, Q(for_operators=True) & within_reach)


def _cannot_settle(item: InboxItem) -> str:
    return runs_as_another(item.run.home) if item.kind == ItemKind.QUESTION else "An operator must decide this."


access.declare(Transcript, why_not=runs_as_another, view=readers, use=writers, change=writers)
access.declare(
    Run,
    why_not=lambda run: runs_as_another(run.home),
    view=in_conversation(access.VIEW, "home"),
    use=in_conversation(access.USE, "home"),
)
access.declare(Step, view=in_conversation(access.VIEW, "run__home"))
access.declare(ToolCall, view=in_conversation(access.VIEW, "run__home"))
access.declare(InboxItem, why_not=_cannot_settle, view=_items_in_sight, decide=_items_to_settle)
