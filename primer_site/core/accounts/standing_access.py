"""Things that act as a user who is not signed in: API tokens, and what higher apps register, such as triggers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from primer_site.core.accounts.tokens import revoke_token
from primer_site.core.models import ApiToken, User
from primer_site.core.registry import Registry


@dataclass(frozen=True)
class Kind:
    noun: str
    # Given a user or an OuterRef to one, the rows that act as them.
    rows_of: Callable[[Any], QuerySet[Any]]
    # Given the user and the actor, it ends them all.
    end: Callable[[User, User | None], None]
    # Whether they stop when a single-sign-on user lapses.
    lapses: bool = True


def _tokens_of(user: Any) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(user=user)


def _revoke_tokens(user: User, actor: User | None) -> None:
    for token in _tokens_of(user):
        revoke_token(token, actor)


TOKENS = Kind("API token", _tokens_of, _revoke_tokens)
kinds: Registry[Kind] = Registry()


def end_all(user: User, actor: User | None) -> None:
    for kind in kinds:
        kind.end(user, actor)


def describe(user: User, only_lapsing: bool = False) -> str:
    """As in "2 API tokens and 1 trigger". Empty if there is nothing."""
    counts = {kind.noun: kind.rows_of(user).count() for kind in kinds if kind.lapses or not only_lapsing}
    return str(get_text_list([f"{count} {noun}{pluralize(count)}" for noun, count in counts.items() if count], "and"))


def has_any_that_lapses() -> Q:
    """A condition on users."""
    return Q(*(Exists(kind.rows_of(OuterRef("pk"))) for kind in kinds if kind.lapses), _connector=Q.OR)
