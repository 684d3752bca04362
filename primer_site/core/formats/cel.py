"""CEL expressions that people write: checked on saving, and bounded so that none can take the process down."""

import importlib
import math
import re
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import getitem
from typing import Any, TypeVar

from primer_site.core.runtime import time_limits

T = TypeVar("T")

# The evaluator is native code that recurses and cannot be interrupted, so its work is bounded beforehand.
MAX_LENGTH = 2_000
MAX_NESTING = 32
MAX_VALUE_DEPTH = 64
MAX_LOOP_STEPS = 250_000
MAX_GROWTH = 64
# Measured, and rounded up: what the evaluator takes to copy one value in, and for one step of a loop.
SECONDS_A_VALUE, SECONDS_A_STEP = 4e-6, 1e-6

LOOPS = frozenset({"all", "exists", "exists_one", "existsOne", "filter", "map"})
TYPES = frozenset({"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"})
EXTRA_FUNCTIONS = {"lowerAscii": str.lower, "upperAscii": str.upper, "trim": str.strip}
FUNCTIONS = frozenset(
    {"size", "contains", "startsWith", "endsWith", "matches", *EXTRA_FUNCTIONS}
    | {"type", "int", "uint", "double", "string", "bytes", "dyn", "timestamp", "duration"}
    | {"getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"}
    | {"getHours", "getMinutes", "getSeconds", "getMilliseconds"}
)

_TOKEN = re.compile(
    r"""//[^\n]*"""
    r"""|[bB]?[rR](?P<raw>"{3}|'{3}|"|').*?(?P=raw)"""
    r"""|[bB]?(?P<quote>"{3}|'{3}|"|')(?:\\.|[^\\])*?(?P=quote)"""
    r"""|\w+|\S""",
    re.DOTALL,
)
_LITERAL = re.compile(r"""(?P<quote>"{3}|'{3}|"|')(?:\\.|[^\\])*?(?P=quote)""", re.DOTALL)
_FIELD_PATH = re.compile(r"\w+(\.\w+)*")
_SYNTAX_ERROR = re.compile(r"ERROR: <input>:(\d+):(\d+): (?:Syntax error: )?(.*?)(?: expecting .*)?$", re.MULTILINE)


class CelError(Exception):
    """The expression is refused, or has no value for these variables. Its text is for people."""


@dataclass
class _Loop:
    variable: str
    multiplies: bool
    uses: int = 0


@dataclass(frozen=True)
class _Shape:
    """What an expression's text tells of its needs and its cost."""

    names: frozenset[str]
    loop_depth: int
    longest_literal: int


def check(expression: str, variables: Collection[str]) -> None:
    """Raise CelError unless the expression parses, keeps to the limits and uses only known names."""
    program, shape = _compile(expression)
    if unknown := shape.names.intersection(program.variables()) - TYPES - set(variables):
        raise CelError(f"Unknown variable '{min(unknown)}'. Use {', '.join(variables)}, and put text in quotes.")
    if missing := {name for name in program.functions() if name.isalnum()} - FUNCTIONS:
        raise CelError(f"Unknown function '{min(missing)}'.")


def fields_named(expression: str, variable: str) -> list[str]:
    """The field that each use of the variable reads, or "" for a use of it as a whole."""
    text = re.sub(rf"""\b{variable}\[\s*(["'])(\w+)\1\s*\]""", rf"{variable}.\2", expression)
    return re.findall(rf"(?<![\w.]){variable}\b(?:\.(\w+)\b(?!\s*\())?", _LITERAL.sub("''", text))


def evaluate(expression: str, variables: Mapping[str, Any]) -> Any:
    """The expression's value over JSON variables. Raises CelError, or OutOfTime under a time limit."""
    program, shape = _compile(expression)
    used = {name: value for name, value in variables.items() if name in shape.names}
    longest, values = _measure_values(list(used.values()))
    if (steps := max(longest, shape.longest_literal) ** shape.loop_depth) > MAX_LOOP_STEPS:
        raise CelError(f"Its loops could take more than {MAX_LOOP_STEPS:,} steps.")
    if _FIELD_PATH.fullmatch(expression):
        # A value that passes through the evaluator has its keys shuffled and its long integers rounded.
        with suppress(KeyError, TypeError):
            return reduce(getitem, expression.split("."), used)
    time_limits.seconds_left(needed=values * SECONDS_A_VALUE + steps * SECONDS_A_STEP)
    try:
        return program.execute(used | EXTRA_FUNCTIONS)
    except KeyError as error:
        raise CelError(f"There is no key {error.args[0]}.") from error
    except Exception as error:
        raise CelError(str(error).partition(". ")[0].rstrip(".") + ".") from error


def holds(expression: str, variables: Mapping[str, Any]) -> bool:
    """Evaluate a condition. A value that is not a boolean is a CelError."""
    value = evaluate(expression, variables)
    if not isinstance(value, bool):
        raise CelError("Its value is neither true nor false.")
    return value


def compute(evaluations: Callable[[], T], key: Callable[[], Hashable]) -> T:
    """`time_limits.compute` for expressions that a write transaction needs. Running out of time is a CelError."""
    try:
        return time_limits.compute(evaluations, key)
    except time_limits.OutOfTime:
        raise CelError(f"Its expressions took more than {time_limits.LIMIT_SECONDS} s to work out.") from None


@lru_cache(maxsize=1024)
def _compile(expression: str) -> tuple[Any, _Shape]:
    if len(expression) > MAX_LENGTH:
        raise CelError(f"An expression may have {MAX_LENGTH:,} characters, and this one has {len(expression):,}.")
    shape = _measure([match[0] for match in _TOKEN.finditer(expression) if not match[0].startswith("//")])
    # The package imports its whole command line, which a server with no rules need not pay for.
    library = importlib.import_module("cel")
    try:
        return library.compile(expression), shape
    except ValueError as error:
        found = _SYNTAX_ERROR.search(str(error))
        where = f" at line {found[1]}, column {found[2]}: {found[3]}" if found else ""
        raise CelError(f"Syntax error{where}.") from error


def _measure(tokens: list[str]) -> _Shape:
    brackets: list[_Loop | None] = []
    loops: list[_Loop] = []
    names: set[str] = set()
    loop_depth = 0
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "(" and before in LOOPS:
            loops.append(_Loop(after, multiplies=before == "map"))
            brackets.append(loops[-1])
            loop_depth = max(loop_depth, sum(loop is not None for loop in brackets))
        elif token in ("(", "[", "{"):
            brackets.append(None)
        elif token in (")", "]", "}"):
            del brackets[-1:]
        elif token.isidentifier() and before != ".":
            if binder := next((loop for loop in reversed(brackets) if loop and loop.variable == token), None):
                binder.uses += 1
            else:
                names.add(token)
        if len(brackets) > MAX_NESTING:
            raise CelError(f"Brackets may be nested {MAX_NESTING} deep.")
    # Each `.map(x, x + x)` in a chain doubles its value. One of a variable's uses is its declaration.
    if math.prod(max(loop.uses - 1, 1) for loop in loops if loop.multiplies) > MAX_GROWTH:
        raise CelError(f"Its maps could make a value more than {MAX_GROWTH} times larger.")
    return _Shape(frozenset(names), loop_depth, longest_literal=tokens.count(",") + 1)


def _measure_values(values: list[Any]) -> tuple[int, int]:
    """The length of the longest list or map, and how many values there are in all."""
    longest = count = 0
    for _ in range(MAX_VALUE_DEPTH + 1):
        count += len(values)
        time_limits.seconds_left()
        collections = [value for value in values if isinstance(value, dict | list | tuple)]
        if not collections:
            return longest, count
        longest = max(longest, *map(len, collections))
        values = [item for each in collections for item in (each.values() if isinstance(each, dict) else each)]
    raise CelError(f"A value is nested more than {MAX_VALUE_DEPTH} deep.")
