from dataclasses import dataclass
from typing import Any

from django import template

from primer_site.core.models import AuditEntry
from primer_site.core.templatetags.console import pretty_json

register = template.Library()


@dataclass(frozen=True)
class Change:
    """An edit has a `before` and an `after`. Any other fact, such as a decision's reason, has a `value`."""

    name: str
    before: str | None = None
    after: str | None = None
    value: str | None = None


@register.filter
def audited_changes(entry: AuditEntry) -> list[Change]:
    return [
        Change(name, _text(value[0]), _text(value[1]))
        if isinstance(value, list) and len(value) == 2
        else Change(name, value=_text(value))
        for name, value in entry.changes.items()
    ]


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else pretty_json(value)
