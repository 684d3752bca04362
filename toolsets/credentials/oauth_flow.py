"""Connecting a toolset by OAuth. Each step reaches the server, so it is a job that the request waits for."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from django.http import HttpResponseBase
from django.urls import reverse

from primer_site.core.api.base import user_of
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import JobError, JobKind, finished_job, start_job
from primer_site.core.views import public_url
from primer_site.core.web.deferred_response import DeferredResponse
from toolsets.models import StoredToolset
from toolsets.tasks import WAIT_SECONDS

START, FINISH, REVOKE = "oauth_start", "oauth_finish", "oauth_revoke"

# Given the job's result, and why it failed or "".
Respond = Callable[[Any, str], HttpResponseBase]


def connect(toolset: StoredToolset, request: Any, respond: Respond) -> DeferredResponse:
    """The result is the address at which the admin signs in."""
    if not toolset.url:
        raise Conflict("Only a server with a URL can use OAuth.", "not_remote")
    return _once_done(START, toolset, request, respond)


def finish(toolset: StoredToolset, request: Any, respond: Respond) -> DeferredResponse:
    """`request` is the browser's return from the authorization server."""
    return _once_done(FINISH, toolset, request, respond)


def disconnect(toolset: StoredToolset, request: Any, respond: Respond) -> DeferredResponse:
    if not toolset.connected_by:
        raise Conflict(f"The toolset {toolset.id} is not connected.", "not_connected")
    toolset.set_connected(False, user_of(request))
    return _once_done(REVOKE, toolset, request, respond)


def _once_done(kind: str, toolset: StoredToolset, request: Any, respond: Respond) -> DeferredResponse:
    # The SDK fills it in, so that each authorization server has a return address of its own.
    callback = reverse("toolsets:oauth_callback", args=[toolset.id, "ISSUER"]).replace("ISSUER", "{issuer_hash}")
    payload = {
        "toolset": toolset.id,
        "url": toolset.real_url,
        "admin": str(request.user.pk),
        "redirect_uri": public_url(request, callback),
        "visited": public_url(request, request.get_full_path()),
    }
    started = start_job(kind, payload, user_of(request))

    async def produce() -> HttpResponseBase:
        done = await finished_job(started.id, WAIT_SECONDS)
        problem = done.error if done.finished else f"It took over {WAIT_SECONDS} s. Is a worker running?"
        return await db(respond, done.result, problem)

    return DeferredResponse(produce)


@asynccontextmanager
async def _client(payload: dict[str, str]) -> AsyncIterator[Any]:
    client = await asyncio.to_thread(importlib.import_module, "toolsets.credentials.oauth_client")
    try:
        yield client
    # The SDK refuses a return address, such as plain HTTP off loopback, with a ValueError.
    except (importlib.import_module("mcp.client.oauth").OAuthError, ValueError) as error:
        toolset = await db(StoredToolset.objects.filter(pk=payload["toolset"]).first)
        raise JobError(toolset.server.scrub(f"{error}.") if toolset else "The toolset has been deleted.") from None


async def _start(payload: dict[str, str]) -> str:
    async with _client(payload) as client:
        auth = client.auth_for(payload["toolset"], payload["url"], payload["redirect_uri"])
        return (await auth.start_authorization(session_id=payload["admin"])).url


async def _finish(payload: dict[str, str]) -> None:
    async with _client(payload) as client:
        app = client.app_for(payload["toolset"], payload["redirect_uri"])
        done = await app.finish_authorization(
            payload["visited"], user_id=payload["toolset"], session_id=payload["admin"]
        )
        # The browser may come back to this address again, after a Disconnect.
        if not await client.auth_for(payload["toolset"], done.server_url).get_tokens():
            raise JobError("This authorization has been used. Choose Connect again.")
    await db(_mark_connected, payload["toolset"], done.server_url, payload["admin"])


def _mark_connected(toolset_id: str, url: str, admin: str) -> None:
    if (toolset := StoredToolset.objects.filter(pk=toolset_id).first()) and toolset.real_url == url:
        toolset.set_connected(True, User.objects.get(pk=admin))


async def _revoke(payload: dict[str, str]) -> None:
    async with _client(payload) as client:
        await client.auth_for(payload["toolset"], payload["url"]).delete_tokens()


JOBS = [JobKind(START, _start), JobKind(FINISH, _finish), JobKind(REVOKE, _revoke)]
