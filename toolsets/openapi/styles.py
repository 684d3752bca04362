"""A parameter's value as text, in each of OpenAPI's styles."""

import json
from typing import Any
from urllib.parse import quote

import uritemplate

from toolsets.openapi.operation import Parameter

OPERATORS = {"label": ".", "matrix": ";"}
DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def scalar(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        # JSON Schema takes 3.0 for an integer, and most servers do not.
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def texts(parameter: Parameter, value: Any) -> Any:
    """The value, or each value in it, as text."""
    if parameter.style == "json":
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if isinstance(value, dict):
        return {name: scalar(each) for name, each in value.items() if each is not None}
    if not isinstance(value, list):
        return scalar(value)
    items = [scalar(each) for each in value if each is not None]
    return DELIMITERS[parameter.style].join(items) if parameter.style in DELIMITERS else items


def in_path(parameter: Parameter, value: Any) -> str:
    """Percent-encoded. OpenAPI's styles for a path are RFC 6570's."""
    value, operator = texts(parameter, value), OPERATORS.get(parameter.style, "")
    name = quote(parameter.name, safe="") if operator == ";" else "value"
    value = list(value.items()) if isinstance(value, dict) else value
    return uritemplate.expand(f"{{{operator}{name}{'*' * parameter.explode}}}", {name: value})


def in_header(parameter: Parameter, value: Any) -> str:
    value = texts(parameter, value)
    if isinstance(value, dict):
        value = [f"{name}{'=' if parameter.explode else ','}{each}" for name, each in value.items()]
    return ",".join(value) if isinstance(value, list) else value


def as_pairs(parameter: Parameter, value: Any) -> list[tuple[str, str]]:
    """For a query, a cookie or a form. Not yet percent-encoded."""
    if parameter.style == "deepObject":
        return _nested(parameter.name, value)
    if parameter.explode and parameter.style != "json" and isinstance(value, list):
        return [(parameter.name, scalar(each)) for each in value if each is not None]
    if parameter.explode and parameter.style != "json" and isinstance(value, dict):
        items = ((name, each) for name, held in value.items() for each in (held if isinstance(held, list) else [held]))
        return [(name, scalar(each)) for name, each in items if each is not None]
    return [] if value in ([], {}) and parameter.style != "json" else [(parameter.name, in_header(parameter, value))]


def _nested(name: str, value: Any) -> list[tuple[str, str]]:
    if not isinstance(value, dict | list):
        return [] if value is None else [(name, scalar(value))]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, each in items for pair in _nested(f"{name}[{key}]", each)]
