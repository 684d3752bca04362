"""The one way to ask who may do what.

Each app states the rules for its models in its own `access.py`. A rule turns a user into a condition on rows, so the
same rule narrows a list and answers for one row. An action with no rule is refused: viewing implies nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.shortcuts import get_object_or_404

from primer_site.core.models import Role, User
from primer_site.core.registry import Registry

M = TypeVar("M", bound=Model)
Rule = Callable[[User], Q]


class Action(StrEnum):
    VIEW = "view"
    # Run it, or steer what it runs.
    USE = "use"
    CHANGE = "change"
    DECIDE = "decide"


VIEW, USE, CHANGE, DECIDE = Action
ALL, NONE = ~Q(pk__in=[]), Q(pk__in=[])


@dataclass(frozen=True)
class Rules:
    by_action: dict[str, Rule]
    # Tells someone who can see the row why they may not act on it.
    why_not: Callable[[Any, User, Action], str]


rules: Registry[Rules] = Registry()


def declare(
    model: type[M], why_not: Callable[[M, User, Action], str] = lambda *_: "You may not do this.", **by_action: Rule
) -> None:
    rules.add(Rules({Action(action): rule for action, rule in by_action.items()}, why_not), key=model)


def has_rules(model: type[Model]) -> bool:
    """A model without any is open to a role as a whole, which its views state."""
    return model in rules.entries


def from_role(user: User, role: Role, rows: Q = ALL) -> Q:
    """For a rule: these rows if the user has at least that role, else none."""
    return rows if user.has_role(role) else NONE


def in_its_groups(user: User) -> Q:
    """For a rule on a model with `groups`: the rows that have none, or one of the user's."""
    return Q(groups=[]) | Q(groups__overlaps=user.group_ids)


def condition(user: User, action: Action, model: type[Model], via: str = "") -> Q:
    """The rows that the user may act on. `via` leads from the model being filtered to `model`, as in "run__home"."""
    rule = rules[model].by_action.get(action)
    rows = rule(user) if rule and user.is_active else NONE
    return through(via, rows) if via else rows


def through(via: str, rows: Q) -> Q:
    """The same condition, for a model from which `via` leads to the one that it is about."""
    return _prefixed(rows, f"{via}__")


def restrict(rows: QuerySet[M] | type[M], user: User, action: Action = VIEW) -> QuerySet[M]:
    rows = rows if isinstance(rows, QuerySet) else rows._default_manager.all()
    return rows.filter(condition(user, action, rows.model))


def may(user: User, action: Action, thing: Model) -> bool:
    return holds(condition(user, action, type(thing)), thing)


def require(user: User, action: Action, thing: Model) -> None:
    if not may(user, action, thing):
        raise PermissionDenied(rules[type(thing)].why_not(thing, user, action))


def find(rows: QuerySet[M] | type[M], user: User, action: Action = VIEW, **lookups: Any) -> M:
    """Raises Http404 if the user may not know of the row, and PermissionDenied if they may only see it."""
    row = get_object_or_404(restrict(rows, user), **lookups)
    if action != VIEW:
        require(user, action, row)
    return row


def _prefixed(rows: Q, prefix: str) -> Q:
    children = [
        _prefixed(child, prefix) if isinstance(child, Q) else (prefix + child[0], child[1])  # type: ignore[index]
        for child in rows.children
    ]
    return Q(*children, _connector=rows.connector, _negated=rows.negated)


def holds(rows: Q, thing: Model) -> bool:
    results = (holds(child, thing) if isinstance(child, Q) else _matches(thing, *child) for child in rows.children)  # type: ignore[misc]
    return (any if rows.connector == Q.OR else all)(results) != rows.negated


def _matches(thing: Model, lookup: str, wanted: Any) -> bool:
    """The row's own columns are compared here, so that sending a message costs no query for its checks."""
    column, _, operator = lookup.partition("__")
    if column == "pk" or column in thing.__dict__:
        if not operator:
            return bool(getattr(thing, column) == wanted)
        if operator == "in" and isinstance(wanted, list):
            return getattr(thing, column) in wanted
        if operator == "overlaps":
            return not set(wanted).isdisjoint(getattr(thing, column))
    return type(thing)._base_manager.filter(Q((lookup, wanted)), pk=thing.pk).exists()
