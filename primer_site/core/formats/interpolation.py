"""Text with `{{ CEL }}` in it. What an expression gives is never read as a template again."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic_core import to_jsonable_python

from primer_site.core.formats.cel import CelError
from primer_site.core.text import storable

Path = tuple[str | int, ...]

# An open triple quote is never tried again as a single one, which would take quadratic time.
_QUOTE = r""""{3}|'{3}|"(?!"")|'(?!'')"""
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
# A whole string literal, or a brace. Braces in a literal close nothing.
_PIECE = re.compile(
    rf"""\b[bB]?[rR](?P<raw>{_QUOTE}).*?(?P=raw)|(?P<quote>{_QUOTE})(?:\\.|[^\\])*?(?P=quote)|[{{}}"']""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Expression:
    source: str


@lru_cache(maxsize=1024)
def split(template: str) -> tuple[str | Expression, ...]:
    """Raises CelError for a `{{` that is never closed."""
    parts: list[str | Expression] = []
    at = 0
    while (start := template.find("{{", at)) >= 0:
        end = _closing(template, start + 2)
        parts += [template[at:start], Expression(template[start + 2 : end].strip())]
        at = end + 2
    return tuple(part for part in [*parts, template[at:]] if part != "")


def _closing(template: str, at: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(template, at):
        if piece[0] in ("'", '"'):
            raise CelError("A quote inside {{ }} is never closed.")
        if piece[0] == "}" and depth == 0 and template.startswith("}}", piece.start()):
            return piece.start()
        depth += {"{": 1, "}": -1}.get(piece[0], 0)
    raise CelError("A {{ is never closed. To write the braces themselves, use {{ '{{' }}.")


def expressions_in(template: str) -> list[str]:
    return [part.source for part in split(template) if isinstance(part, Expression)]


def own_text(template: Any) -> str:
    """What the author of a JSON template wrote as text: its values, and the string literals in its expressions."""
    if isinstance(template, dict | list):
        return "\n".join(map(own_text, template.values() if isinstance(template, dict) else template))
    if not isinstance(template, str):
        return as_text(template)
    # The marker keeps "bob{{ x }}" from reading as the whole word "bob".
    parts = split(template)
    literals = [text for part in parts if isinstance(part, Expression) for text in _QUOTED.findall(part.source)]
    return "\n".join(["".join("_x_" if isinstance(part, Expression) else part for part in parts), *literals])


def dotted(path: Path) -> str:
    """As people write it: nodes[0].agent."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def strings_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*path, key))


def fill(value: Any, evaluate: Callable[[str], Any]) -> Any:
    """JSON with each string filled in. A string that is exactly one expression takes that value's type."""
    if isinstance(value, dict):
        return {key: fill(item, evaluate) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, evaluate) for item in value]
    if not isinstance(value, str):
        return value
    values = [part if isinstance(part, str) else as_json(evaluate(part.source)) for part in split(value)]
    return values[0] if len(values) == 1 else "".join(map(as_text, values))


def as_json(value: Any) -> Any:
    """CEL also has times, durations and bytes."""
    try:
        return storable(to_jsonable_python(value))
    except ValueError as error:
        raise CelError(f"Its value is not JSON: {error}.") from error


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
