"""Receiving a webhook that is signed as GitHub signs."""

import hmac
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from rest_framework.exceptions import NotFound, ParseError, Throttled

from chats.bridges.webhooks import SIGNATURE, signature_of
from primer_site.core.api_defaults import parse_json
from primer_site.core.errors import BadSignature, Conflict, TooLarge
from primer_site.core.text import storable
from sessions.triggers import limits
from sessions.triggers.events import Event
from sessions.triggers.firing import fire
from sessions.triggers.models import Firing, Kind, Trigger

KEY_HEADERS = {"delivery": "X-GitHub-Delivery", "idempotency_key": "Idempotency-Key"}
# A model may be shown the headers.
SECRET_HEADERS = {"authorization", "proxy-authorization", "cookie", "x-hub-signature", SIGNATURE.lower()}
MINUTE = timedelta(minutes=1)


def receive(trigger_id: str, request: HttpRequest) -> Firing:
    hooks = Trigger.objects.filter(pk=trigger_id, kind=Kind.WEBHOOK)
    secret = _found(hooks).secret
    if len(content := request.read(limits.MAX_BODY_BYTES + 1)) > limits.MAX_BODY_BYTES:
        raise TooLarge(f"A webhook's body may have {limits.MAX_BODY_BYTES:,} bytes.")
    if not secret:
        raise BadSignature("This trigger's secret was lost with the secret key. Give it a new one.")
    given = request.headers.get(SIGNATURE, "").strip().lower()
    if not hmac.compare_digest(signature_of(content, secret).encode(), given.encode()):
        raise BadSignature(f"{SIGNATURE} must be sha256= and the body's HMAC-SHA256 under the trigger's secret.")
    headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in SECRET_HEADERS}
    event, keys = Event(timezone.now(), _body(content, request.content_type or ""), storable(headers)), _keys(request)
    with transaction.atomic():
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


def _keys(request: HttpRequest) -> dict[str, str]:
    keys = {name: storable(request.headers.get(header, "").strip()) for name, header in KEY_HEADERS.items()}
    for name, key in keys.items():
        if len(key) > limits.MAX_KEY_LENGTH:
            raise ParseError(f"{KEY_HEADERS[name]} may have {limits.MAX_KEY_LENGTH} characters.")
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
    """Only signed deliveries count, so that a stranger cannot use up the sender's share."""
    now = timezone.now()
    recent = trigger.firings.filter(cause=Firing.Cause.WEBHOOK, created_at__gt=now - MINUTE)
    if oldest := recent[limits.MAX_DELIVERIES_PER_MINUTE - 1 :].first():
        wait = (oldest.created_at + MINUTE - now).total_seconds()
        raise Throttled(wait, f"A webhook takes {limits.MAX_DELIVERIES_PER_MINUTE} deliveries a minute.")
