from dataclasses import dataclass
from typing import Any

from django import template

register = template.Library()


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    description: str
    is_required: bool


@register.filter
def parameters(schema: dict[str, Any]) -> list[Parameter]:
    """The top level of an input schema, for people."""
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    return [
        Parameter(name, _type_of(spec), _as_dict(spec).get("description", ""), name in required)
        for name, spec in schema.get("properties", {}).items()
    ]


def _type_of(spec: Any) -> str:
    options = [_as_dict(option).get("type") for option in _as_dict(spec).get("anyOf", [spec])]
    names = [name for option in options for name in (option if isinstance(option, list) else [option])]
    return " or ".join(name for name in names if isinstance(name, str) and name != "null")


def _as_dict(spec: Any) -> dict[str, Any]:
    # `true` is a schema too.
    return spec if isinstance(spec, dict) else {}
