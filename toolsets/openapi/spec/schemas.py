"""A spec's schemas as the plain JSON Schema of a tool: no references, and of a size that a model can read.

Only valid keywords are copied, so what comes out needs no checking, which would take most of an import's time.
"""

import re
from collections import deque
from contextlib import suppress
from typing import Any

from toolsets.openapi.spec.document import Document, Flaw, RemoteReference, mapping, sequence, text

# For one tool. What lies past them may be any value, and the server still checks it.
MAX_SCHEMAS = 400
MAX_DEPTH = 12
MAX_MERGED = 200
MAX_ENUM_VALUES = 300
MAX_NOTE_LENGTH = 500

TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
SCALAR_TYPES = {str: {"string"}, int: {"integer", "number"}, float: {"number"}, bool: {"boolean"}}
# As /^\d+$/i. Taken as a pattern, it matches nothing.
JAVASCRIPT_LITERAL = re.compile(r"/\^.*|/.*\$/[a-z]*", re.DOTALL)
FILE = {
    "description": "A file: its text, or an object with one of `path` (in the workspace), `text` and `base64`.",
    "anyOf": [
        {"type": "string"},
        {
            "type": "object",
            "properties": {name: {"type": "string"} for name in ("path", "text", "base64", "filename", "media_type")},
            "additionalProperties": False,
        },
    ],
}


class Converter:
    """One for each tool. It works breadth first, so that only the deepest parts of a huge schema are left open."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._waiting: deque[tuple[dict[str, Any], Any, frozenset[str], int, bool]] = deque()

    def add(self, schema: Any, *, takes_files: bool = False) -> dict[str, Any]:
        """An empty schema, which `finish` fills in."""
        return self._later(schema, frozenset(), 0, takes_files)

    def finish(self) -> None:
        """Raises Flaw."""
        count = 0
        while self._waiting:
            count += 1
            self._fill(*self._waiting.popleft(), goes_deeper=count + len(self._waiting) < MAX_SCHEMAS)

    def flat(self, schema: Any) -> dict[str, Any]:
        return self._merged(schema)[0]

    def is_file(self, schema: Any) -> bool:
        """Whether it is a file, a list of files, or either of them or null."""
        shapes = [self.flat(schema)]
        shapes += [self.flat(each) for each in sequence(shapes[0].get("anyOf") or shapes[0].get("oneOf"))]
        return any(_is_file(shape) or _is_file(self.flat(shape.get("items"))) for shape in shapes)

    def _later(self, schema: Any, above: frozenset[str], depth: int, takes_files: bool) -> dict[str, Any]:
        target: dict[str, Any] = {}
        self._waiting.append((target, schema, above, depth, takes_files))
        return target

    def _merged(self, schema: Any) -> tuple[dict[str, Any], set[str]]:
        """With its references followed and its `allOf` folded in. Also gives those references."""
        merged: dict[str, Any] = {}
        followed: set[str] = set()
        parts = [schema]
        for part in parts:
            if len(parts) > MAX_MERGED:
                break
            part = mapping(part)
            if (reference := text(part.get("$ref"))) and reference not in followed:
                followed.add(reference)
                with suppress(RemoteReference):
                    parts.append(self._document.lookup(reference))
            parts += sequence(part.get("allOf"))
            properties = mapping(merged.get("properties"))
            joined = {
                name: {"allOf": [properties[name], each]} if name in properties else each
                for name, each in mapping(part.get("properties")).items()
            }
            required = [*sequence(merged.get("required")), *sequence(part.get("required"))]
            merged = part | merged | {"properties": properties | joined, "required": required}
        return merged, followed

    def _fill(
        self, target: dict[str, Any], schema: Any, above: frozenset[str], depth: int, files: bool, goes_deeper: bool
    ) -> None:
        source, followed = self._merged(schema)
        if files and _is_file(source):
            target |= FILE | {"description": f"{_note(source)} {FILE['description']}".strip()}
            return
        target |= _plain_keywords(source) | target
        if (own := text(mapping(schema).get("$ref"))) in above:
            target["description"] = (
                f"{_note(source)} It has the same form as the {own.rpartition('/')[2]} above.".strip()
            )
            return
        if not goes_deeper or depth >= MAX_DEPTH:
            return

        def later(part: Any) -> dict[str, Any]:
            return self._later(part, above | followed, depth + 1, files)

        # The server fills in what is read-only.
        writable = {name: part for name, part in source["properties"].items() if not self._is_read_only(part)}
        if writable:
            target["properties"] = {name: later(part) for name, part in writable.items()}
        marked = [name for name, part in writable.items() if mapping(part).get("required") is True]
        listed = [name for name in source["required"] if isinstance(name, str) and name in writable]
        if required := list(dict.fromkeys([*listed, *marked])):
            target["required"] = required
        if isinstance(source.get("items"), dict):
            target["items"] = later(source["items"])
        # As anyOf, since the branches of a real oneOf often overlap, and would refuse what the server takes.
        if branches := sequence(source.get("oneOf") or source.get("anyOf"))[:MAX_SCHEMAS]:
            target["anyOf"] = [*map(later, branches), *([{"type": "null"}] if _is_nullable(source) else [])]
        if (others := source.get("additionalProperties")) and isinstance(others, dict):
            target["additionalProperties"] = later(others)
        elif others is False and not (branches or source.get("patternProperties")):
            target["additionalProperties"] = False

    def _is_read_only(self, schema: Any) -> bool:
        with suppress(Flaw):
            return mapping(schema).get("readOnly") is True or self.flat(schema).get("readOnly") is True
        return False


def _is_file(schema: dict[str, Any]) -> bool:
    is_raw = "contentMediaType" in schema and "contentEncoding" not in schema and "contentSchema" not in schema
    return schema.get("type") == "file" or schema.get("format") == "binary" or is_raw


def _is_nullable(schema: dict[str, Any]) -> bool:
    return schema.get("nullable") is True or schema.get("x-nullable") is True


def _note(schema: dict[str, Any]) -> str:
    return text(schema.get("description"))[:MAX_NOTE_LENGTH]


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


def _plain_keywords(source: dict[str, Any]) -> dict[str, Any]:
    """Those that hold no schema. One that is misspelt or of the wrong type is left out, and refuses nothing."""
    given = source.get("type") or ("object" if source["properties"] else None)
    types = [each for each in TYPES if each == given or each in sequence(given)]
    if types and _is_nullable(source) and "null" not in types:
        types.append("null")
    kept: dict[str, Any] = {"type": types[0] if len(types) == 1 else types} if types else {}
    notes = {"description": _note(source), **{name: text(source.get(name)) for name in ("title", "format", "pattern")}}
    if JAVASCRIPT_LITERAL.fullmatch(notes["pattern"]):
        del notes["pattern"]
    kept |= {name: value for name, value in notes.items() if value}
    kept |= {name: source[name] for name in NUMBERS if type(source.get(name)) in (int, float)}
    kept |= {name: source[name] for name in COUNTS if type(source.get(name)) is int and source[name] >= 0}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if source.get(exclusive) is True and bound in kept:
            kept[exclusive] = kept.pop(bound)
    values = [source["const"]] if "const" in source else sequence(source.get("enum"))
    if 0 < len(values) <= MAX_ENUM_VALUES and all(map(_is_scalar, values)):
        # The enum of a string is often written without quotes.
        values = [str(each) if given == "string" and type(each) in (int, float) else each for each in values]
        # One whose values are all of another type would refuse every call.
        if not types or any(SCALAR_TYPES.get(type(each), {"null"}).intersection(types) for each in values):
            kept["enum"] = [*values, None] if _is_nullable(source) and None not in values else values
    if source.get("default") is not None and _is_scalar(source["default"]):
        kept["default"] = source["default"]
    return kept
