"""Receiving a webhook."""

from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.exceptions import NotFound, ParseError, Throttled

from primer_site.core.errors import BadSignature, Conflict, TooLarge
from primer_site.core.runtime.time_limits import computing_outside
from primer_site.core.text import parse_json, storable
from sessions.triggers import limits
from sessions.triggers.events import Event
from sessions.triggers.firing import fire
from sessions.triggers.models import Firing, Kind, Trigger
from sessions.triggers.senders import SENDERS, Post

MINUTE = timedelta(minutes=1)


def receive(trigger_id: str, request: HttpRequest) -> Firing:
    hooks = Trigger.objects.filter(pk=trigger_id, kind=Kind.WEBHOOK)
    hook = _found(hooks)
    if len(content := request.read(limits.MAX_BODY_BYTES + 1)) > limits.MAX_BODY_BYTES:
        raise TooLarge(f"A webhook's body may have {limits.MAX_BODY_BYTES:,} bytes.")
    if not hook.secret:
        raise BadSignature("This trigger's secret was lost with the secret key. Give it a new one.")
    post = Post(content, storable({name.lower(): value for name, value in request.headers.items()}))
    sender = SENDERS[hook.signature]
    sender.verify(post, hook.secret)
    event = Event.with_headers(timezone.now(), _body(content, request.content_type or ""), post.headers)
    keys = _keys(delivery=sender.delivery_id(post), idempotency_key=post.header("Idempotency-Key"))
    return _fire_once(hooks, event, keys)


@computing_outside
@transaction.atomic
def _fire_once(hooks: QuerySet[Trigger], event: Event, keys: dict[str, Any]) -> Firing:
    trigger = _found(hooks.select_for_update())
    started = trigger.firings.filter(status=Firing.Status.STARTED)
    for name, key in keys.items():
        # The second lookup is the condition of the index.
        if earlier := started.filter(**{name: key, f"{name}__gt": ""}).first():
            return earlier
    if not trigger.enabled:
        raise Conflict(f"The trigger {trigger} is switched off.", "disabled")
    _limit_rate(trigger)
    return fire(trigger, event, Firing.Cause.WEBHOOK, **keys)


def _found(hooks: QuerySet[Trigger]) -> Trigger:
    if (trigger := hooks.first()) is None:
        raise NotFound("There is no webhook with this id.")
    return trigger


def _keys(**keys: str) -> dict[str, Any]:
    if any(len(key) > limits.MAX_KEY_LENGTH for key in keys.values()):
        raise ParseError(f"A delivery's id or Idempotency-Key may have {limits.MAX_KEY_LENGTH} characters.")
    return {name: key for name, key in keys.items() if key}


def _body(content: bytes, media_type: str) -> Any:
    try:
        text = content.decode("utf-8-sig")
        if not text.strip():
            return {}
        # curl calls any body a form unless it is told otherwise.
        if media_type.endswith("json") or (media_type != "text/plain" and text.lstrip()[0] in "{["):
            return parse_json(text)
        if media_type == "application/x-www-form-urlencoded":
            fields = dict(parse_qsl(text, keep_blank_values=True, max_num_fields=limits.MAX_FORM_FIELDS))
            return parse_json(fields["payload"]) if "payload" in fields else storable(fields)
    except ValueError as error:
        raise ParseError(f"The body cannot be read: {error}.") from None
    return storable(text)


def _limit_rate(trigger: Trigger) -> None:
    """Only signed deliveries that meet `when` count, so that neither a stranger nor noise uses up the share."""
    now = timezone.now()
    recent = trigger.firings.filter(cause=Firing.Cause.WEBHOOK, created_at__gt=now - MINUTE)
    recent = recent.exclude(status=Firing.Status.SKIPPED)
    if oldest := recent[limits.MAX_DELIVERIES_PER_MINUTE - 1 :].first():
        wait = (oldest.created_at + MINUTE - now).total_seconds()
        raise Throttled(wait, f"A webhook takes {limits.MAX_DELIVERIES_PER_MINUTE} deliveries a minute.")
