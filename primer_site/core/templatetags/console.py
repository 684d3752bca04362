"""`{% load console %}`: the tags and filters that pages are made of."""

import json
import secrets
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.db.models import Model
from django.forms import BoundField
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from primer_site.core import access
from primer_site.core.markdown import code_block, render_markdown, start_of
from primer_site.core.models import Role, User
from primer_site.core.web.numbers import exact_dollars

register = template.Library()
register.filter(exact_dollars)

_STATUSES_BY_TONE = {
    "success": (
        "ok",
        "active",
        "healthy",
        "ready",
        "completed",
        "succeeded",
        "approved",
        "answered",
        "allow",
        "delivered",
    ),
    "info": ("running", "started", "downloading", "sending"),
    "warning": ("parked", "waiting", "paused", "open", "ask", "unknown", "retrying"),
    "danger": ("failed", "error", "unreachable", "denied", "rejected", "block"),
}
_TONES = {status: tone for tone, statuses in _STATUSES_BY_TONE.items() for status in statuses}
_PLAIN_WORDS = {"parked": "waits for a person"}
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_RELATIVE_FOR = timedelta(days=14)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("console/icons.svg"), name
    )


@register.simple_tag
def badge(status: str, label: str = "", tone: str = "") -> SafeString:
    label = label or _PLAIN_WORDS.get(status, status)
    return format_html('<span class="badge {}">{}</span>', tone or _TONES.get(status, "neutral"), label)


@register.inclusion_tag("console/field.html")
def field(bound_field: BoundField) -> dict[str, BoundField]:
    return {"field": bound_field}


@register.simple_tag
def code(text: str, label: str = "") -> SafeString:
    return code_block(text, label)


@register.filter
def has_role(user: object, role: str) -> bool:
    return isinstance(user, User) and user.has_role(Role(role))


@register.filter
def may_use(user: User, thing: Model) -> bool:
    return access.may(user, access.USE, thing)


@register.filter
def markdown(text: str) -> SafeString:
    return render_markdown(text or "")


@register.inclusion_tag("console/prose.html")
def prose(text: str, files_url: str = "", source_id: str = "", citations: Any = None) -> dict[str, Any]:
    """Markdown of any length. With `source_id`, a hidden element of that id holds it as it was written."""
    start = start_of(text)
    return {
        "html": render_markdown(start, files_url, tuple((each["number"], each["url"]) for each in citations or ())),
        "text": text,
        "is_cut": bool(text[len(start) :].strip()),
        "files_url": files_url,
        "keeps_source": bool(source_id),
        "source_id": source_id or f"source-{secrets.token_hex(8)}",
    }


@register.filter
def pretty_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


@register.filter
def duration(value: timedelta | float | None) -> str:
    """A timedelta, or a number of seconds, as `340 ms`, `2.5 s` or `3 min 5 s`."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(seconds, int | float):
        return ""
    if round(seconds, 3) < 1:
        return f"{seconds * 1000:.0f} ms"
    if round(seconds, 1) < 60:
        return f"{round(seconds, 1):g} s"
    parts, left = [], round(seconds)
    for unit, length in (*_UNITS, ("s", 1)):
        amount, left = divmod(left, length)
        if amount:
            parts.append(f"{amount} {unit}")
    return " ".join(parts[:2])


@register.filter
def ago(moment: datetime | None) -> str:
    """`5 min ago` or `in 2 h`, with the exact time as its tooltip."""
    if not moment:
        return ""
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(),
        f"{moment:%Y-%m-%d %H:%M:%S %Z}",
        _relative(moment),
    )


def _relative(moment: datetime) -> str:
    elapsed = timezone.now() - moment
    if abs(elapsed) > _RELATIVE_FOR:
        return f"{moment.day} {moment:%b %Y}"
    is_past = elapsed >= timedelta()
    for unit, length in _UNITS:
        if amount := int(abs(elapsed).total_seconds() // length):
            return f"{amount} {unit} ago" if is_past else f"in {amount} {unit}"
    return "just now" if is_past else "in under a minute"
