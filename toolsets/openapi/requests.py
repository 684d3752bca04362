"""An operation and its arguments as an HTTP request. An argument stays in the one place that the spec gives it."""

import glob
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from toolsets.contract import CallContext, ToolError
from toolsets.openapi import styles
from toolsets.openapi.files import MAX_FILES, file_from
from toolsets.openapi.operation import BODY, FORM, MULTIPART, Operation, Parameter
from toolsets.openapi.spec.operations import VARIABLE
from toolsets.servers.headers import HEADER_VALUE

MAX_URL_LENGTH = 16_000
MAX_DECODINGS = 5
# Frameworks take the request's method from it.
METHOD_FIELD = "_method"
# As a browser sends an empty form. Given no parts, httpx sends no Content-Type, which servers refuse with a 415.
EMPTY_MULTIPART = {"media_type": f"{MULTIPART}; boundary=empty", "content": b"--empty--\r\n"}


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    cookies: list[tuple[str, str]] = field(default_factory=list)
    content: bytes | None = None
    # For multipart: each is a field's name, and its file name, bytes and media type.
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] | None = None
    # As in Operation.
    key_places: dict[str, str] = field(default_factory=dict)
    scheme: str = ""


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"


def names_in_query(url: str) -> list[str]:
    return [name for name, _ in parse_qsl(urlsplit(url).query)]


def build(
    operation: Operation,
    arguments: dict[str, Any],
    base_url: str,
    context: CallContext,
    paths: Callable[[], Iterable[str]],
) -> Request:
    """`paths` gives those of the toolset's other operations with this method. Raises ToolError."""
    given = [
        (each, arguments[each.argument]) for each in operation.parameters if arguments.get(each.argument) is not None
    ]
    template, _, fixed_query = operation.path.partition("?")
    base = urlsplit(base_url)
    prefix = base.path if operation.server_path is None else operation.server_path
    query = urlencode(_pairs(operation, given, "query", names_in_query(base_url)), quote_via=quote, safe=",")
    query = "&".join(filter(None, [base.query, fixed_query, query]))
    url = f"{base.scheme}://{base.netloc}{prefix.rstrip('/')}{_path(template, given, paths)}{'?' * bool(query)}{query}"
    if len(url) > MAX_URL_LENGTH:
        raise ToolError(f"The arguments make a URL of more than {MAX_URL_LENGTH:,} characters.")
    headers = {each.name: _header(each, value) for each, value in given if each.place == "header"}
    headers["Accept"] = f"{operation.accept or 'application/json'}, */*;q=0.8"
    body = _body(operation, arguments, given, context)
    if media_type := body.pop("media_type", ""):
        headers["Content-Type"] = media_type
    cookies = [(quote(name, safe=""), quote(value, safe=",")) for name, value in _pairs(operation, given, "cookie")]
    keys = operation.key_places or {}
    return Request(operation.method, url, headers, cookies, **body, key_places=keys, scheme=operation.scheme)


def _path(template: str, given: list[tuple[Parameter, Any]], paths: Callable[[], Iterable[str]]) -> str:
    values = {each.name: styles.in_path(each, value) for each, value in given if each.place == "path"}
    if empty := [name for name in VARIABLE.findall(template) if not values.get(name)]:
        raise ToolError(f"{empty[0]} is part of the path, and cannot be empty.")
    path = VARIABLE.sub(lambda found: values[found[1]], template)
    # Servers and proxies decode a path, some more than once, before they resolve or route it.
    decoded = path
    for _ in range(MAX_DECODINGS):
        decoded = unquote(decoded).replace("\\", "/")
    if any(segment.partition(";")[0].strip() in (".", "..") for segment in decoded.split("/")):
        raise ToolError("A value in the path cannot be . or .., or hold either between slashes.")
    # As `all` would in /orders/{id}, beside an /orders/all that has a policy of its own.
    for other in paths() if values else ():
        if _routes_to(other, decoded) and not _routes_to(other, template):
            raise ToolError(f"A value in the path would lead to another operation, {other}.")
    return path


def _routes_to(template: str, path: str) -> bool:
    wanted, segments = (list(filter(None, each.lower().split("/"))) for each in (template.partition("?")[0], path))
    return len(wanted) == len(segments) and all(
        fnmatchcase(segment, VARIABLE.sub("?*", glob.escape(want))) if "{" in want else want == segment
        for want, segment in zip(wanted, segments, strict=True)
    )


def _header(parameter: Parameter, value: Any) -> str:
    if not HEADER_VALUE.fullmatch(text := styles.in_header(parameter, value)):
        raise ToolError(f"{parameter.argument} is sent as a header, so it must be one line of ASCII.")
    return text.strip()


def _pairs(
    operation: Operation, given: list[tuple[Parameter, Any]], place: str, fixed: Iterable[str] = ()
) -> list[tuple[str, str]]:
    """An object's keys may become names. None may stand in for a key, or for a parameter that a policy has read."""
    declared = [each.name for each in operation.parameters if each.place == place]
    taken = {*declared, *fixed, *(operation.key_places or ()), METHOD_FIELD, "access_token"}
    pairs = []
    for parameter, value in (each for each in given if each[0].place == place):
        for name, text in styles.as_pairs(parameter, value):
            if _stem(name) != _stem(parameter.name) and _stem(name) in map(_stem, taken):
                raise ToolError(f"{parameter.argument} cannot set {name}.")
            pairs.append((name, text))
    return pairs


def _stem(name: str) -> str:
    """PHP and Rails read `key[]` as `key`, and PHP a dot as an underscore."""
    return re.sub(r"[. ]", "_", name.strip().partition("[")[0].lower())


def _body(
    operation: Operation, arguments: dict[str, Any], given: list[tuple[Parameter, Any]], context: CallContext
) -> dict[str, Any]:
    media_type, body = operation.media_type, arguments.get(BODY)
    if media_type in (FORM, MULTIPART):
        fields = [pair for pair in given if pair[0].place == "form"]
        if isinstance(body, dict) and all(each.argument != BODY for each in operation.parameters):
            known = {each.name: each for each in operation.fields}
            if METHOD_FIELD in body.keys() - known.keys():
                raise ToolError(f"{BODY} cannot set {METHOD_FIELD}.")
            fields += [(known.get(name) or Parameter(name, "form", name, "form", True), body[name]) for name in body]
        fields = [(each, value) for each, value in fields if value is not None]
        if media_type == MULTIPART:
            return {"parts": parts} if (parts := _parts(fields, context)) else dict(EMPTY_MULTIPART)
        return {"media_type": FORM, "content": urlencode(_form_pairs(operation, fields)).encode()}
    if not media_type or BODY not in arguments:
        return {}
    if operation.body_is_file:
        file = file_from(body, BODY, media_type, context)
        return {"media_type": file.media_type if "*" in media_type else media_type, "content": file.content}
    return {"media_type": media_type, "content": json.dumps(body, ensure_ascii=False).encode()}


def _form_pairs(operation: Operation, fields: list[tuple[Parameter, Any]]) -> list[tuple[str, str]]:
    names = (*operation.fields, *operation.parameters, *(each for each, _ in fields))
    return _pairs(replace(operation, parameters=names), fields, "form")


def _parts(fields: list[tuple[Parameter, Any]], context: CallContext) -> list[Any]:
    values = [(each, item) for each, value in fields for item in _repeated(each, value)]
    if sum(each.is_file for each, _ in values) > MAX_FILES:
        raise ToolError(f"One call may upload {MAX_FILES} files.")
    parts: list[Any] = []
    for parameter, value in values:
        if parameter.is_file:
            file = file_from(value, parameter.name, parameter.media_type, context)
            parts.append((parameter.name, (file.name, file.content, file.media_type)))
        elif isinstance(value, dict) or parameter.style == "json":
            parts.append((parameter.name, (None, json.dumps(value, ensure_ascii=False).encode(), "application/json")))
        else:
            parts.append((parameter.name, (None, styles.in_header(parameter, value).encode(), None)))
    return parts


def _repeated(parameter: Parameter, value: Any) -> list[Any]:
    return value if isinstance(value, list) and (parameter.explode or parameter.is_file) else [value]
