"""A whole spec as tools. An operation that cannot be one is listed with its reason, and hides no other."""

import hashlib
import re
from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import orjson

from primer_site.core.documents.document import Unreadable, too_large
from toolsets.openapi.operation import READING_METHODS
from toolsets.openapi.spec.document import Document, Flaw, mapping, sequence, text
from toolsets.openapi.spec.operations import VARIABLE, Reader, Source
from toolsets.openapi.spec.security import Security

MAX_OPERATIONS = 10_000
MAX_NAME_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 2_000
MAX_SCHEMA_BYTES = 200_000
METHODS = ("get", "put", "post", "delete", "options", "head", "patch")


def read(supplied: str, data: bytes) -> dict[str, Any]:
    """`supplied` names the toolset's own headers and query keys, with commas between. Raises Unreadable."""
    document = Document(data)
    security = Security(document, supplied.split(","))
    sources, broken = _sources(document)
    if len(sources) > MAX_OPERATIONS:
        raise too_large(f"has more than {MAX_OPERATIONS:,} operations")
    if not sources and not broken:
        raise Unreadable("has no operations under `paths`.", "invalid")
    named = zip(_names(sources), sources, strict=True)
    tools = [{"name": name} | _tool(document, source, security) for name, source in named]
    return {"server": _server(document, document.root), "flows": security.flows(), "tools": tools + broken}


def _sources(document: Document) -> tuple[list[Source], list[dict[str, str]]]:
    sources, broken = [], []
    for path, item in mapping(document.root.get("paths")).items():
        if path.startswith("x-"):
            continue
        try:
            item = document.resolved(item or {}, "Its path item")
        except Flaw as flaw:
            broken.append(
                {"name": f"path_{_slug(path)}_{_short_hash(path)}", "description": path, "problem": str(flaw)}
            )
            continue
        sources += [Source(name.upper(), path, item, item[name]) for name in item if name.lower() in METHODS]
    return sources, broken


def _names(sources: list[Source]) -> list[str]:
    """Each depends on its own operation alone, unless another has the same. So order in the spec never matters."""
    names = [
        re.sub(
            r"[\W]", lambda found: found[0] if found[0] in "-./" else "_", text(mapping(each.fields).get("operationId"))
        )[:MAX_NAME_LENGTH]
        or f"{each.method.lower()}_{_slug(each.path)}".rstrip("_")
        for each in sources
    ]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name}_{_short_hash(f'{each.method} {each.path}')}"
        for name, each in zip(names, sources, strict=True)
    ]


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", path).strip("_")[:MAX_NAME_LENGTH]


def _short_hash(words: str) -> str:
    return hashlib.sha256(words.encode()).hexdigest()[:6]


def _tool(document: Document, source: Source, security: Security) -> dict[str, Any]:
    fields = mapping(source.fields)
    words = dict.fromkeys(filter(None, (text(fields.get("summary")), text(fields.get("description")))))
    route = f"{source.method} {source.path}{' (deprecated)' if fields.get('deprecated') is True else ''}"
    described = {"description": "\n\n".join([*words])[:MAX_DESCRIPTION_LENGTH] + ("\n\n" if words else "") + route}
    try:
        # A spec may tell apart two operations on one path by a fragment, which is never sent.
        source = replace(source, path=source.path.partition("#")[0], fields=document.resolved(source.fields, "It"))
        source = replace(source, path=_with_braces(document, source))
        _check_path(source.path)
        schema, operation = Reader(document, source, security).read()
        if len(orjson.dumps(schema)) > MAX_SCHEMA_BYTES:
            raise Flaw(f"The schema of its arguments is longer than {MAX_SCHEMA_BYTES:,} characters.")
    except Flaw as flaw:
        return described | {"problem": str(flaw)}
    except (RecursionError, orjson.JSONEncodeError):
        return described | {"problem": "Its schema is nested too deeply, or holds a number that is out of range."}
    return described | {
        "schema": schema,
        "operation": asdict(operation),
        "server": _server(document, source.fields) or _server(document, source.item),
        "acts": source.method not in READING_METHODS,
    }


def _with_braces(document: Document, source: Source) -> str:
    """A spec that was written beside Express routes often has `/users/:id` for `/users/{id}`."""
    if "/:" not in source.path:
        return source.path
    given = [*sequence(source.item.get("parameters")), *sequence(source.fields.get("parameters"))]
    parameters = [document.resolved(each, "One of its parameters") for each in given]
    names = {text(each.get("name")) for each in parameters if text(each.get("in")).lower() == "path"}
    return re.sub(r"(?<=/):(\w+)", lambda found: f"{{{found[1]}}}" if found[1] in names else found[0], source.path)


def _check_path(path: str) -> None:
    fixed = VARIABLE.sub("x", path)
    if "{" in path.partition("?")[2]:
        raise Flaw("Its path has a variable in its query, which OpenAPI does not allow.")
    if not path.startswith("/") or not fixed.isprintable() or set(fixed) & set("{}\\"):
        raise Flaw("Its path must start with a slash, and close each brace.")
    if {".", ".."} & set(fixed.lower().replace("%2e", ".").split("/")):
        raise Flaw("Its path climbs out of the API.")


def _server(document: Document, owner: dict[str, Any]) -> str:
    """Possibly relative to the spec's own address. "" if it names none."""
    if document.is_swagger and owner is document.root:
        host, schemes = text(owner.get("host")), sequence(owner.get("schemes"))
        scheme = "https:" if "https" in schemes else "http:" if "http" in schemes else ""
        return (f"{scheme}//{host}" if host else "") + "/" + text(owner.get("basePath")).lstrip("/")
    first = mapping(next(iter(sequence(owner.get("servers"))), None))
    variables = mapping(first.get("variables"))
    return VARIABLE.sub(
        lambda found: str(mapping(variables.get(found[1])).get("default", found[0])), text(first.get("url"))
    )
