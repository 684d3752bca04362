"""The JSON Schemas of tools' arguments. Most come from other people's servers, so none is trusted.

Checking heeds the time limit of `primer_site.core.runtime.time_limits`, and raises its OutOfTime.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from primer_site.core.runtime.time_limits import OutOfTime
from toolsets.schemas.keywords import bounded_validator

MAX_PROBLEMS = 5
MAX_PROBLEM_LENGTH = 300
# Their values are data, in which a word such as `$ref` means nothing.
HOLD_DATA = {"const", "enum", "default", "examples"}
HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
OLD_DRAFTS = ("draft-03", "draft-04", "draft-06")


def mismatch(schema: dict[str, Any], arguments: Any) -> str:
    """How the arguments miss the schema, in words that a model can act on, or ""."""
    try:
        errors = list(islice(_validator(json.dumps(schema)).iter_errors(arguments), MAX_PROBLEMS))
    except OutOfTime:
        raise
    except Exception as error:
        return _shorten(
            f"The arguments could not be checked against the tool's schema: {type(error).__name__}: {error}"
        )
    return "; ".join(_describe(error) for error in errors)


def fitted(schema: dict[str, Any], arguments: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The arguments without the nulls that the schema refuses, and how they still miss it.

    Models often write null for an argument that they mean to leave out.
    """
    if not (problem := mismatch(schema, arguments)) or "null" not in (text := json.dumps(arguments)):
        return arguments, problem
    trimmed = json.loads(text)
    try:
        for *path, name in set(_refused_nulls(_validator(json.dumps(schema)).iter_errors(arguments))):
            parent = trimmed
            for step in path:
                parent = parent[step]
            del parent[name]
    except OutOfTime:
        raise
    except Exception:
        return arguments, problem
    left = mismatch(schema, trimmed)
    return (arguments if left else trimmed), left


def _refused_nulls(errors: Iterable[ValidationError]) -> list[tuple[Any, ...]]:
    paths = []
    for error in errors:
        path = tuple(error.absolute_path)
        if error.instance is None and path and isinstance(path[-1], str):
            paths.append(path)
        elif error.context:
            paths += _nulls_of_nearest_branch(error.context)
    return paths


def _nulls_of_nearest_branch(errors: list[ValidationError]) -> list[tuple[Any, ...]]:
    """Of a choice's branches, only one that fails for nothing but nulls says which nulls are unwanted."""
    branches = defaultdict(list)
    for error in errors:
        branches[error.relative_schema_path[0]].append(_refused_nulls([error]))
    curable = [[path for paths in branch for path in paths] for branch in branches.values() if all(branch)]
    return min(curable, key=len, default=[])


@lru_cache(maxsize=1024)
def _validator(schema_json: str) -> Any:
    schema = json.loads(schema_json)
    # For this pair the library runs the patterns itself, with no limit.
    ignored = ("unevaluatedProperties",) if '"patternProperties"' in schema_json else ()
    # An empty registry, so that no reference is ever fetched.
    return bounded_validator(_dialect(schema), ignored)(modernised(schema), registry=Registry())


def _dialect(schema: dict[str, Any]) -> Any:
    """Drafts before 7 are read as 7, once modernised. So is a schema that names none and has a list as `items`."""
    named = str(schema.get("$schema", ""))
    if any(draft in named for draft in OLD_DRAFTS) or (not named and '"items": [' in json.dumps(schema)):
        return Draft7Validator
    return validators.validator_for(schema, default=Draft202012Validator)


def modernised(node: Any) -> Any:
    """The schema with the forms of drafts 3 and 4 rewritten, and nothing in it that names another document."""
    if isinstance(node, list):
        return [modernised(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema: dict[str, Any] = {}
    for keyword, value in node.items():
        if keyword in HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            schema[keyword] = {name: modernised(part) for name, part in value.items()}
        # With `$schema` left in, the library would go back to its own, unbounded validator.
        elif not (keyword == "$schema" or _is_remote(keyword.replace("dynamicRef", "ref"), value)):
            schema[keyword] = value if keyword in HOLD_DATA else modernised(value)
    for exclusive, bound in BOUNDS.items():
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    parts = node["properties"].items() if isinstance(node.get("properties"), dict) else ()
    if marked := [name for name, part in parts if isinstance(part, dict) and part.get("required") is True]:
        schema.setdefault("required", marked)
    return schema


def defect(schema: dict[str, Any]) -> str:
    """Why this is no schema of a tool's arguments, or ""."""
    if schema.get("type") != "object":
        return "Its input schema does not describe an object."
    problem = flaw(schema)
    return problem and f"Its input schema {problem}"


def flaw(schema: dict[str, Any]) -> str:
    """The end of a sentence that says why this is no JSON Schema, or ""."""
    if not isinstance(schema.get("$schema", ""), str):
        return "is not valid: $schema is not a URL."
    try:
        _dialect(schema).check_schema(modernised(schema), format_checker=None)
    except SchemaError as error:
        return f"is not valid: {_describe(error)}"
    except RecursionError:
        return "is nested too deeply."
    return ""


def dangling_reference(schema: dict[str, Any]) -> str:
    """The first `$ref` that leads nowhere, or ""."""
    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    waiting = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in waiting:
        if isinstance(resource.contents, dict) and isinstance(reference := resource.contents.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except (Unresolvable, ValueError):
                return reference
        waiting += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
    return ""


def without_remote_references(node: Any) -> Any:
    """The schema with any value allowed where it points at another document."""
    if isinstance(node, list):
        return [without_remote_references(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {key: without_remote_references(value) for key, value in node.items() if not _is_remote(key, value)}


def _is_remote(keyword: str, value: Any) -> bool:
    return keyword == "$ref" and isinstance(value, str) and not value.startswith("#")


def _describe(error: ValidationError | SchemaError) -> str:
    path = ".".join(map(str, error.absolute_path))
    return _shorten(f"{path}: {error.message}" if path else error.message)


def _shorten(text: str) -> str:
    """Cut from the middle: a message starts with the value and ends with the rule that it broke."""
    half = MAX_PROBLEM_LENGTH // 2
    return text if len(text) <= MAX_PROBLEM_LENGTH else f"{text[:half]}…{text[-half:]}"
