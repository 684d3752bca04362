"""Listing a REST API's tools: getting its spec, having it read, and settling where its calls go."""

import asyncio
from dataclasses import astuple
from typing import Any
from urllib.parse import urljoin, urlsplit

from django.core.exceptions import ValidationError
from django.utils import timezone

from primer_site.core.documents.reader import NotRead, in_child
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import report
from primer_site.core.text import storable
from toolsets.openapi import exchange
from toolsets.openapi.requests import Request, names_in_query, origin_of
from toolsets.openapi.spec import reading
from toolsets.servers import settings
from toolsets.servers.observations import Observation
from toolsets.servers.server import Endpoints, ListedTool, Server, ServerError, Spec

FETCH_SECONDS = 60
CHECKED_AT_ONCE = 50


async def try_out(server: Server) -> Observation:
    assert server.spec
    began = timezone.now()
    try:
        data = await _fetch(server, server.spec) if server.spec.url else (await db(server.spec.stored_text)).encode()
        await report("Reading the spec")
        supplied = ",".join([*server.headers, *server.user_secrets, *names_in_query(server.spec.given.base_url)])
        found = await asyncio.to_thread(in_child, reading.read, supplied, data)
        named = _endpoints(server, server.spec, found)
    except NotRead as refusal:
        return Observation(server, began, server.scrub(f"The spec {refusal.cause}"), [])
    except (ServerError, ValueError) as error:
        return Observation(server, began, server.scrub(str(error)), [])
    tools: list[ListedTool] = []
    for start in range(0, len(found["tools"]), CHECKED_AT_ONCE):
        await report("Checking the operations", start, len(found["tools"]))
        some = found["tools"][start : start + CHECKED_AT_ONCE]
        tools += await asyncio.to_thread(list, (_listed(each, server, server.spec, named) for each in some))
    return Observation(server, began, "", [], tools, named)


async def _fetch(server: Server, spec: Spec) -> bytes:
    """Credentials go along only if it is refused without, since a public spec is often on someone else's host."""
    await report("Fetching the spec")
    request = Request("GET", spec.url, {"Accept": "application/json, application/yaml, */*"})
    options: dict[str, Any] = {"seconds": FETCH_SECONDS, "most_bytes": settings.MAX_SPEC_BYTES}
    response = await exchange.send(request, None, leaves_origin=True, **options)
    if response.status in (401, 403):
        if origin_of(spec.endpoints.base_url or spec.url) != origin_of(spec.url):
            raise ServerError(
                f"The spec's URL answered HTTP {response.status}. It is not on the API's host, and so gets no "
                "credentials. Upload the spec instead."
            )
        response = await exchange.send(request, server, **options)
    if response.status != 200:
        raise ServerError(f"The spec's URL answered HTTP {response.status}.")
    if response.is_cut:
        raise ServerError(f"A spec may have {settings.MAX_SPEC_BYTES // 2**20} MB.")
    return response.body


def _endpoints(server: Server, spec: Spec, found: dict[str, Any]) -> Endpoints:
    """Those that the admin left to the spec. Raises ServerError."""
    given, named = spec.given.base_url, found["server"]
    if not given:
        base_url = urljoin(spec.url or "https:", named or "/")
    elif urlsplit(named).netloc or urlsplit(given).path.strip("/"):
        base_url = given
    else:
        base_url = urlsplit(urljoin(given, named))._replace(query=urlsplit(given).query).geturl()
    flow = found["flows"].get("machine" if server.oauth.is_machine else "person", {}) if server.oauth.id else {}
    urls = [flow.get(key) and urljoin(base_url, flow[key]) for key in ("authorizationUrl", "tokenUrl")]
    endpoints = Endpoints(base_url, *(url or "" for url in urls))
    if not _is_web_address(base_url):
        raise ServerError("The spec names no http or https server. Give the API's base URL.")
    if not all(map(_is_web_address, filter(None, astuple(endpoints)))):
        raise ServerError("The spec's OAuth URLs are not http or https addresses.")
    for own, before, now in zip(astuple(spec.given), astuple(spec.named), astuple(endpoints), strict=True):
        # Whoever can change the spec must not be able to have credentials and arguments sent elsewhere.
        if not own and before and now and origin_of(before) != origin_of(now):
            raise ServerError(
                f"The spec now names {origin_of(now)} in place of {origin_of(before)}. "
                "If that is right, give the new address in the toolset's settings."
            )
    return endpoints


def _is_web_address(url: str) -> bool:
    try:
        # A brace is left of a variable that has no default.
        return "{" not in settings.clean_url(url)
    except ValidationError:
        return False


def _listed(found: dict[str, Any], server: Server, spec: Spec, named: Endpoints) -> ListedTool:
    name, description = storable(found["name"]), storable(server.scrub(found["description"]))
    if problem := found.get("problem"):
        return ListedTool(name, description, {}, storable(server.scrub(problem)))
    schema, operation = storable(server.scrub_schema(found["schema"])), storable(found["operation"])
    if found["server"] and not spec.given.base_url:
        own = urljoin(spec.url or named.base_url, found["server"])
        if origin_of(own) != origin_of(named.base_url):
            return ListedTool(name, description, {}, "It is served by another host, which gets no credentials.")
        operation["server_path"] = urlsplit(own).path
    return ListedTool(name, description, schema, "", found["acts"], operation["method"] == "DELETE", operation)
