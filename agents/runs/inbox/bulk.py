"""Deciding many items at once. Each is a decision of its own, so one that is refused stops no other."""

from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

from django.core.exceptions import PermissionDenied, ValidationError

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem, ItemKind
from primer_site.core import access
from primer_site.core.errors import Refusal, words_of
from primer_site.core.models import User


@dataclass(frozen=True)
class Outcome:
    id: str
    # What deciding it alone would have answered.
    status: int
    detail: str = ""
    item: InboxItem | None = None


def decide_many(item_ids: Iterable[str], person: User, approve: bool, reason: str = "") -> list[Outcome]:
    return [_decide(item_id, person, approve, reason) for item_id in dict.fromkeys(item_ids)]


def _decide(item_id: str, person: User, approve: bool, reason: str) -> Outcome:
    if (item := access.restrict(InboxItem, person).filter(pk=item_id).first()) is None:
        return Outcome(item_id, HTTPStatus.NOT_FOUND, "There is no such item.")
    if approve and item.kind == ItemKind.FORM:
        return Outcome(item_id, HTTPStatus.CONFLICT, "A form is filled in on its own.", item)
    try:
        item = decisions.decide(item, person, approve, reason=reason)
    except PermissionDenied as error:
        return Outcome(item_id, HTTPStatus.FORBIDDEN, str(error), item)
    except Refusal as refusal:
        return Outcome(item_id, refusal.status, refusal.detail, item)
    except ValidationError as error:
        return Outcome(item_id, HTTPStatus.BAD_REQUEST, words_of(error), item)
    return Outcome(item_id, HTTPStatus.OK, item.waiting_for and f"It still waits for {item.waiting_for}.", item)
