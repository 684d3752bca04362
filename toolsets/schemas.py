"""The JSON Schemas of tools' arguments. Most come from other people's servers, so none is trusted."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

MAX_PROBLEMS = 5
MAX_PROBLEM_LENGTH = 300
PATTERN_SECONDS = 0.2


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    # Unlike `re`, `regex` knows JavaScript's \p{…} and can give up on a pattern that backtracks for ever.
    if isinstance(instance, str) and not regex.search(pattern, instance, timeout=PATTERN_SECONDS):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _dialect(schema: dict[str, Any]) -> Any:
    return validators.validator_for(schema, default=Draft202012Validator)


def mismatch(schema: dict[str, Any], arguments: Any) -> str:
    """How the arguments miss the schema, in words that a model can act on, or ""."""
    # With `$schema` left in, a reference to the root would go back to the stock validator.
    root = {key: value for key, value in schema.items() if key != "$schema"}
    try:
        # An empty registry, so that no reference is ever fetched.
        validator = _with_bounded_patterns(_dialect(schema))(root, registry=Registry())
        errors = list(islice(validator.iter_errors(arguments), MAX_PROBLEMS))
    except Exception as error:
        return _shorten(
            f"The arguments could not be checked against the tool's schema: {type(error).__name__}: {error}"
        )
    return "; ".join(_describe(error) for error in errors)


@cache
def _with_bounded_patterns(dialect: Any) -> Any:
    return validators.extend(dialect, {"pattern": _pattern})


def defect(schema: dict[str, Any]) -> str:
    """Why this is no schema of a tool's arguments, or ""."""
    if schema.get("type") != "object":
        return "Its input schema does not describe an object."
    if not isinstance(schema.get("$schema", ""), str):
        return "Its input schema is not valid: $schema is not a URL."
    try:
        _dialect(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        return f"Its input schema is not valid: {_describe(error)}"
    except RecursionError:
        return "Its input schema is nested too deeply."
    return ""


def without_remote_references(node: Any) -> Any:
    """The schema with any value allowed where it points at another document."""
    if isinstance(node, list):
        return [without_remote_references(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: without_remote_references(value)
        for key, value in node.items()
        if not (key == "$ref" and isinstance(value, str) and not value.startswith("#"))
    }


def _describe(error: ValidationError | SchemaError) -> str:
    path = ".".join(map(str, error.absolute_path))
    return _shorten(f"{path}: {error.message}" if path else error.message)


def _shorten(text: str) -> str:
    """Cut from the middle: a message starts with the value and ends with the rule that it broke."""
    half = MAX_PROBLEM_LENGTH // 2
    return text if len(text) <= MAX_PROBLEM_LENGTH else f"{text[:half]}…{text[-half:]}"
