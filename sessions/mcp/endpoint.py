"""/mcp, as an ASGI application beside Django's: the SDK speaks ASGI itself."""

import asyncio
import importlib
import json
from typing import Any

from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from primer_site.core.event_loop import db
from primer_site.core.models import User

PATHS = ("/mcp", "/mcp/")
REFUSAL = {"error": "invalid_token", "error_description": "Send an API token as Authorization: Bearer TOKEN."}


async def application(scope: Any, receive: Any, send: Any) -> None:
    if user := await db(_user_of, dict(scope["headers"]).get(b"authorization", b"")):
        # The SDK takes a second and tens of megabytes to import, which only a team that uses it should pay.
        server = await asyncio.to_thread(importlib.import_module, "sessions.mcp.server")
        await server.serve(user, scope, receive, send)
    else:
        headers = [(b"content-type", b"application/json"), (b"www-authenticate", b"Bearer")]
        await send({"type": "http.response.start", "status": 401, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps(REFUSAL).encode()})


def _user_of(authorization: bytes) -> User | None:
    scheme, _, token = authorization.partition(b" ")
    if scheme.lower() != b"bearer" or not token.isascii():
        return None
    try:
        return TokenAuthentication().authenticate_credentials(token.strip())[0]
    except AuthenticationFailed:
        return None
