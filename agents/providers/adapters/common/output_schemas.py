"""The schema of an answer, as providers enforce it. Ours is checked afterwards, so theirs may say less."""

from agents.providers.adapters.common.request import Json
from agents.providers.adapters.common.tool_schemas import portable_schema

ENFORCED = {"type", "description", "enum", "const", "required"}


class OpenEnded(Exception):
    """A part may hold anything, which a closed schema cannot say."""


def closed_schema(schema: Json) -> Json | None:
    """Every object lists all its fields, and no bound or pattern is left. None if that would rule out good answers."""
    try:
        return _closed(portable_schema(schema))
    except OpenEnded:
        return None


def for_openai(schema: Json) -> Json:
    """Strict mode also demands that every field be required."""
    closed = closed_schema(schema)
    is_strict = closed is not None and _requires_all(closed)
    return {"name": "answer", "schema": closed if is_strict else portable_schema(schema), "strict": is_strict}


def _closed(node: Json) -> Json:
    closed = {keyword: value for keyword, value in node.items() if keyword in ENFORCED}
    if branches := node.get("anyOf") or node.get("oneOf"):
        closed["anyOf"] = list(map(_closed, branches))
    elif not closed.keys() & {"type", "enum", "const"}:
        raise OpenEnded
    if "object" in node.get("type", ()):
        if not node.get("properties") or node.get("additionalProperties") or node.get("patternProperties"):
            raise OpenEnded
        closed["properties"] = {name: _closed(part) for name, part in node["properties"].items()}
        closed["additionalProperties"] = False
    if "array" in node.get("type", ()):
        closed["items"] = _closed(node["items"])
    return closed


def _requires_all(node: Json) -> bool:
    fields = node.get("properties", {})
    parts = [*fields.values(), *node.get("anyOf", ()), *([node["items"]] if "items" in node else ())]
    return set(fields) == set(node.get("required", ())) and all(map(_requires_all, parts))
