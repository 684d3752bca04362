"""jsonschema's validators, with a time limit at each keyword, and our own in place of those that can run away."""

import re
from collections.abc import Callable, Hashable, Iterator
from functools import cache, lru_cache
from typing import Any

import regex
from jsonschema import ValidationError, validators

from primer_site.core.runtime import time_limits

PATTERN_SECONDS = 0.2
# `regex` writes a counted repeat out in full, and cannot be interrupted meanwhile.
MAX_UNROLLED_LENGTH = 50_000
SECONDS_A_CHARACTER = 1e-5

_PIECE = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{(?P<least>\d+)(?:,\d*)?\}|.", re.DOTALL)
_JAVASCRIPT_ONLY = re.compile(r"\\u\{(?P<code>[0-9a-fA-F]{1,6})\}|\[\^\]|\\.", re.DOTALL)

Errors = Iterator[ValidationError]


@cache
def bounded_validator(dialect: Any, ignored: tuple[str, ...]) -> Any:
    ours = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _after_patterns(dialect.VALIDATORS["additionalProperties"]),
        "uniqueItems": _unique_items,
    } | dict.fromkeys(ignored, lambda *_: None)
    return validators.extend(dialect, {name: _timed(check) for name, check in (dialect.VALIDATORS | ours).items()})


def _timed(check: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        time_limits.seconds_left()
        return check(*arguments)

    return timed


def _matches(pattern: str, text: str) -> bool:
    """A pattern that cannot be compiled refuses nothing. The tool's own server still checks it."""
    try:
        compiled = _compiled(pattern)
        seconds = min(time_limits.seconds_left(), PATTERN_SECONDS)
        return compiled is None or bool(compiled.search(text, timeout=seconds, concurrent=True))
    except TimeoutError:
        raise time_limits.OutOfTime from None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    if (length := _unrolled_length(pattern)) > MAX_UNROLLED_LENGTH:
        return None
    time_limits.seconds_left(needed=length * SECONDS_A_CHARACTER)
    try:
        # Unlike `re`, `regex` knows JavaScript's \p{…} and can give up on a pattern that backtracks for ever.
        return regex.compile(_JAVASCRIPT_ONLY.sub(_in_python, pattern))
    except (regex.error, RecursionError, ValueError):
        return None


def _in_python(found: re.Match[str]) -> str:
    if found["code"]:
        return rf"\U{int(found['code'], 16):08x}"
    return r"[\s\S]" if found[0] == "[^]" else found[0]


def _unrolled_length(pattern: str) -> int:
    # The length so far of each group that is open, and of the piece that a count would repeat.
    groups, last = [0], 0
    for piece in _PIECE.finditer(pattern[: MAX_UNROLLED_LENGTH + 1]):
        if piece[0] == "(":
            groups.append(0)
            continue
        if piece["least"]:
            last *= max(int(piece["least"][:9]), 1)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
    return max(sum(groups), len(pattern))


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Errors:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: dict[str, Any], instance: Any, schema: Any) -> Errors:
    for pattern, part in patterns.items() if isinstance(instance, dict) else ():
        for name, value in instance.items():
            if _matches(pattern, name):
                yield from validator.descend(value, part, path=name, schema_path=pattern)


def _after_patterns(stock: Callable[..., Errors]) -> Callable[..., Errors]:
    def additional_properties(validator: Any, part: Any, instance: Any, schema: dict[str, Any]) -> Errors:
        if isinstance(instance, dict) and (patterns := schema.get("patternProperties")):
            instance = {
                name: value for name, value in instance.items() if not any(_matches(each, name) for each in patterns)
            }
        return stock(validator, part, instance, {"properties": schema.get("properties", {})})

    return additional_properties


def _unique_items(validator: Any, wanted: bool, instance: Any, schema: Any) -> Errors:
    """The library compares each object with every other."""
    if wanted and isinstance(instance, list) and len(set(map(_comparable, instance))) < len(instance):
        yield ValidationError("The list has non-unique elements")


def _comparable(value: Any) -> Hashable:
    """As JSON Schema compares: 1 equals 1.0, and not true."""
    if isinstance(value, dict | list):
        time_limits.seconds_left()
        if isinstance(value, dict):
            return frozenset((name, _comparable(item)) for name, item in value.items())
        return tuple(map(_comparable, value))
    # As text, since numbers can be chosen whose hashes all collide.
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)
