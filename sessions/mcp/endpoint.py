"""/mcp, as an ASGI application beside Django's: the SDK speaks ASGI itself."""

import asyncio
import importlib
import json
from functools import partial
from typing import Any

from primer_site.core.accounts.open_logins import Login, answer_while_logged_in
from primer_site.core.accounts.tokens import bearer_of, find_token
from primer_site.core.runtime.event_loop import db

PATHS = ("/mcp", "/mcp/")
REFUSAL = {"error": "invalid_token", "error_description": "Send an API token as Authorization: Bearer TOKEN."}


async def application(scope: Any, receive: Any, send: Any) -> None:
    authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
    if token := await db(find_token, bearer_of(authorization)):
        # The SDK takes a second and tens of megabytes to import, which only a team that uses it should pay.
        server = await asyncio.to_thread(importlib.import_module, "sessions.mcp.server")
        answer = partial(server.serve, token.user, scope, receive)
        await answer_while_logged_in(Login(token.user.pk, token_id=token.pk), send, answer, _refuse)
    else:
        await _refuse(send)


async def _refuse(send: Any) -> None:
    headers = [(b"content-type", b"application/json"), (b"www-authenticate", b"Bearer")]
    await send({"type": "http.response.start", "status": 401, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(REFUSAL).encode()})
