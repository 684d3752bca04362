"""A tool's schema as any provider takes it. This only guides the model: calls are checked against the original."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from agents.providers.json_codec import decode, encode
from toolsets.schemas.validation import modernised

# References that fan out can describe billions of nodes in a few lines. Past these limits a part means "anything".
MAX_INLINED_NODES = 2_000
MAX_DEPTH = 24

CHOICES = ("anyOf", "oneOf", "allOf")
HOLDS_SCHEMA = {"items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else"}
HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas"}
ONLY_FOR_REFERENCES = {"$ref", "$dynamicRef", "$defs", "definitions", "$id", "$anchor", "discriminator"}

# Unicode classes and escapes, lookarounds, named groups and back references. Providers refuse a request with one.
UNPORTABLE_PATTERN = re.compile(r"\\[pPuk]\{|\\[pP][A-Z]|\\k<|\(\?[=!<]|\\[1-9]|\[\^\]")

Schema = dict[str, Any]


def portable_schema(schema: Schema) -> Schema:
    """An object schema with `properties` and no reference. The result is shared: do not change it."""
    try:
        return _portable(encode(schema))
    except (RecursionError, TypeError):
        return {"type": "object", "properties": {}}


@lru_cache(maxsize=4096)
def _portable(encoded: bytes) -> Schema:
    root = modernised(decode(encoded))
    schema = _Inliner(root).visit(root, 0, ("#",))
    properties = schema.get("properties", {})
    # OpenAI and Anthropic refuse a choice at the top, so the fields of every branch are offered together.
    for keyword in CHOICES:
        for branch in schema.pop(keyword, []):
            properties = branch.get("properties", {}) | properties
            if keyword == "allOf" and "required" in branch:
                schema["required"] = list(dict.fromkeys(schema.get("required", []) + branch["required"]))
    for keyword in ("enum", "const", "not"):
        schema.pop(keyword, None)
    return schema | {"type": "object", "properties": properties}


def _describe_unportable_patterns(schema: Schema) -> None:
    if UNPORTABLE_PATTERN.search(str(schema.get("pattern", ""))):
        schema["description"] = f"{schema.get('description', '')} It must match {schema.pop('pattern')}".strip()
    if any(map(UNPORTABLE_PATTERN.search, schema.get("patternProperties", ()))):
        del schema["patternProperties"]
        schema.pop("additionalProperties", None)


class _Inliner:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.inlined = 0

    def visit(self, node: Any, depth: int, open_references: tuple[str, ...]) -> Schema:
        if not isinstance(node, dict) or depth > MAX_DEPTH:
            return {}
        self.inlined += len(open_references) > 1
        schema = self._follow(node.get("$ref"), depth, open_references)
        for keyword, value in node.items():
            if keyword in ONLY_FOR_REFERENCES:
                continue
            if keyword in HOLDS_NAMED_SCHEMAS:
                parts = value.items() if isinstance(value, dict) else ()
                schema[keyword] = {name: self.visit(part, depth + 1, open_references) for name, part in parts}
            elif keyword in (*CHOICES, "prefixItems"):
                if value and isinstance(value, list):
                    schema[keyword] = [self.visit(part, depth + 1, open_references) for part in value]
            elif keyword in HOLDS_SCHEMA and not (keyword == "additionalProperties" and isinstance(value, bool)):
                schema[keyword] = self.visit(value, depth + 1, open_references)
            elif keyword != "required" or (isinstance(value, list) and all(isinstance(name, str) for name in value)):
                schema[keyword] = value
        _describe_unportable_patterns(schema)
        types = schema.get("type")
        if types == "array" or (isinstance(types, list) and "array" in types):
            schema.setdefault("items", {})
        return schema

    def _follow(self, reference: Any, depth: int, open_references: tuple[str, ...]) -> Schema:
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            return {}
        target = self._find(reference)
        if reference in open_references or self.inlined > MAX_INLINED_NODES:
            return {"type": "object"} if target.get("type") == "object" else {}
        return self.visit(target, depth + 1, (*open_references, reference))

    def _find(self, pointer: str) -> Schema:
        node = self.root
        for step in unquote(pointer).split("/")[1:]:
            if isinstance(node, list):
                node = {str(position): item for position, item in enumerate(node)}
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node if isinstance(node, dict) else {}
