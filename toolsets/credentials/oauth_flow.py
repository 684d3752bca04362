"""Connecting a toolset by OAuth, for everyone or for one user. Each step is a job that the request waits for."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from django.http import HttpResponseBase
from django.urls import reverse

from primer_site.core import access
from primer_site.core.api.base import user_of
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import JobError, JobKind, start_job
from primer_site.core.runtime.lazy_imports import import_in_thread
from primer_site.core.views import public_url
from primer_site.core.web.deferred_response import DeferredResponse, after_job
from toolsets.credentials import connections
from toolsets.models import StoredToolset
from toolsets.servers.server import Server
from toolsets.tasks import WAIT_SECONDS

START, FINISH, REVOKE = "oauth_start", "oauth_finish", "oauth_revoke"

# Given the job's result, and why it failed or "".
Respond = Callable[[Any, str], HttpResponseBase]


def connect(toolset: StoredToolset, request: Any, respond: Respond, back_to: str = "") -> DeferredResponse:
    """The result is the address at which the person signs in."""
    # Someone who has left its groups still has its page, in order to revoke their connection.
    access.require(user_of(request), access.USE, toolset)
    if toolset.command:
        raise Conflict("Only a server with a URL can use OAuth.", "not_remote")
    if not toolset.takes_sign_in:
        raise Conflict(f"Nobody signs in to {toolset.id}: it has no OAuth client for people.", "no_sign_in")
    return _once_done(START, toolset, request, respond, back_to)


def finish(toolset: StoredToolset, request: Any, respond: Respond) -> DeferredResponse:
    """`request` is the browser's return from the authorization server. The result is `connect`'s `back_to`."""
    return _once_done(FINISH, toolset, request, respond)


def disconnect(toolset: StoredToolset, request: Any, respond: Respond) -> HttpResponseBase:
    """For a `per_user` toolset, it is the user's own connection that ends."""
    user = user_of(request)
    if toolset.is_per_user:
        connections.disconnect(toolset.id, user, user)
    elif toolset.connected_by:
        toolset.set_connected(False, user)
    else:
        raise Conflict(f"The toolset {toolset.id} is not connected.", "not_connected")
    return _once_done(REVOKE, toolset, request, respond) if toolset.takes_sign_in else respond(None, "")


def _once_done(
    kind: str, toolset: StoredToolset, request: Any, respond: Respond, back_to: str = ""
) -> DeferredResponse:
    # The SDK fills it in, so that each authorization server has a return address of its own.
    callback = reverse("toolsets:oauth_callback", args=[toolset.id, "ISSUER"]).replace("ISSUER", "{issuer_hash}")
    payload = {
        "toolset": toolset.id,
        "person": request.user.pk,
        "is_per_user": toolset.is_per_user,
        "redirect_uri": public_url(request, callback),
        "visited": public_url(request, request.get_full_path()),
        "back_to": back_to,
    }
    started = start_job(kind, payload, user_of(request))

    late = f"It took over {WAIT_SECONDS} s. Is a worker running?"
    return after_job(started, WAIT_SECONDS, lambda done: respond(done.result, done.error if done.finished else late))


@asynccontextmanager
async def _client(payload: dict[str, Any]) -> AsyncIterator[tuple[Any, StoredToolset, Server]]:
    toolset = await db(StoredToolset.objects.filter(pk=payload["toolset"]).first)
    if toolset is None or toolset.is_per_user != payload["is_per_user"]:
        raise JobError("The toolset has just been changed or deleted.")
    server = toolset.server.for_user(payload["person"], {}) if toolset.is_per_user else toolset.server
    client = await import_in_thread("toolsets.credentials.oauth_client")
    try:
        yield client, toolset, server
    except client.OAuthError as error:
        raise JobError(str(await client.explain(error, server))) from None
    except Conflict as conflict:
        raise JobError(conflict.detail) from None


async def _start(payload: dict[str, Any]) -> str:
    async with _client(payload) as (client, _, server):
        started = await client.auth_for(server, payload["redirect_uri"]).start_authorization(
            session_id=str(payload["person"]),
            data={"back_to": payload["back_to"]},
            additional_scopes=await client.scopes_wanted(server),
        )
        return started.url


async def _finish(payload: dict[str, Any]) -> str:
    async with _client(payload) as (client, toolset, server):
        done = await client.app_for(server, payload["redirect_uri"]).finish_authorization(
            payload["visited"], user_id=client.owner_of(server), session_id=str(payload["person"])
        )
        # The browser may come back to this address again, after a Disconnect.
        if not await client.auth_for(server).get_tokens():
            raise JobError("This authorization has been used. Choose Connect again.")
        await db(_mark_connected, toolset, payload["person"])
        return done.data.get("back_to", "")


def _mark_connected(toolset: StoredToolset, person_id: int) -> None:
    person = User.objects.get(pk=person_id)
    if toolset.is_per_user:
        connections.connect(toolset, person, {})
    elif (stored := StoredToolset.objects.filter(pk=toolset.pk).first()) and stored.server == toolset.server:
        stored.set_connected(True, person)


async def _revoke(payload: dict[str, Any]) -> None:
    async with _client(payload) as (client, _, server):
        await client.auth_for(server).delete_tokens()


JOBS = [JobKind(START, _start), JobKind(FINISH, _finish), JobKind(REVOKE, _revoke)]
