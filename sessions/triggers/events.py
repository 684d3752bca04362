"""What made a trigger fire, and the input that its template makes of that."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from django.core.exceptions import ValidationError

from primer_site.core.formats import cel, interpolation
from sessions.triggers import limits
from sessions.triggers.senders import PROOF_HEADERS

VARIABLES = ("body", "headers", "time", "event")
SECRET_HEADERS = {"proxy-authorization", "cookie", *PROOF_HEADERS}
_QUOTED_NAME = re.compile(r"""["']([\w-]+)["']""")


@dataclass(frozen=True)
class Event:
    time: datetime
    body: Any = field(default_factory=dict)
    # By lower-case name.
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def with_headers(cls, time: datetime, body: Any, headers: Mapping[str, str]) -> Self:
        """Without those that hold a secret, since a model may be shown the rest."""
        named = {name.lower(): value for name, value in headers.items()}
        return cls(time, body, {name: value for name, value in named.items() if name not in SECRET_HEADERS})

    def meets(self, condition: str) -> bool:
        """Raises CelError."""
        value = self._evaluate(condition) if condition else True
        if not isinstance(value, bool):
            raise cel.CelError(f"{condition} is neither true nor false.")
        return value

    def fill(self, template: Any) -> Any:
        """Raises CelError."""
        return interpolation.fill(template, self._evaluate)

    def _evaluate(self, expression: str) -> Any:
        # A header's name has no case, so it is also there as the expression spells it.
        spelt = {name: self.headers.get(name.lower()) for name in _QUOTED_NAME.findall(expression)}
        headers = {**self.headers, **{name: value for name, value in spelt.items() if value is not None}}
        variables = {"body": self.body, "headers": headers, "time": self.time}
        try:
            return cel.evaluate(expression, variables | {"event": variables})
        except cel.CelError as error:
            raise cel.CelError(f"{expression} could not be evaluated. {error}") from error


def headers_read_by(*templates: Any) -> list[str]:
    texts = " ".join(text for _, text in interpolation.strings_in(list(templates)))
    return list(dict.fromkeys(re.findall(r"""headers\s*\[\s*["']([\w-]+)["']""", texts)))


def reads_the_request(template: Any) -> bool:
    """Whether an input takes anything from a webhook's body or headers."""
    return any(cel.fields_named(each, name) for each in _expressions(template) for name in ("body", "headers", "event"))


def _expressions(template: Any) -> Iterator[str]:
    for _, text in interpolation.strings_in(template):
        yield from interpolation.expressions_in(text)


def validate_condition(condition: str) -> None:
    try:
        cel.check(condition, VARIABLES)
    except cel.CelError as error:
        raise ValidationError(str(error), "invalid") from None


def validate_input(template: Any) -> None:
    if len(interpolation.as_text(template)) > limits.MAX_INPUT_LENGTH:
        raise ValidationError(f"The input may have {limits.MAX_INPUT_LENGTH:,} characters.", "max_length")
    try:
        for expression in _expressions(template):
            cel.check(expression, VARIABLES)
    except cel.CelError as error:
        raise ValidationError(str(error), "invalid") from None
