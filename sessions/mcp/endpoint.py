"""/mcp, as an ASGI application beside Django's: the SDK speaks ASGI itself."""

import json
from functools import partial
from typing import Any

from primer_site.core.accounts.open_logins import Login, answer_while_logged_in
from primer_site.core.accounts.tokens import bearer_of, find_token
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.lazy_imports import import_in_thread
from primer_site.core.server.origins import is_own_origin, may_be_dns_rebinding

PATHS = ("/mcp", "/mcp/")
NO_TOKEN = {"error": "invalid_token", "error_description": "Send an API token as Authorization: Bearer TOKEN."}
FOREIGN_ORIGIN = {
    "error": "invalid_origin",
    "error_description": "Send no Origin header, or that of PRIMER_PUBLIC_URL.",
}


async def application(scope: Any, receive: Any, send: Any) -> None:
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    origin = headers.get(b"origin")
    # MCP's specification requires this of every server.
    if origin and (not is_own_origin(origin, headers.get(b"host", "")) or may_be_dns_rebinding(origin)):
        await _send_json(send, 403, FOREIGN_ORIGIN)
    elif token := await db(find_token, bearer_of(headers.get(b"authorization", ""))):
        server = await import_in_thread("sessions.mcp.server")
        answer = partial(server.serve, token.user, scope, receive)
        await answer_while_logged_in(Login(token.user.pk, token_id=token.pk), send, answer, _refuse)
    else:
        await _refuse(send)


async def _refuse(send: Any) -> None:
    await _send_json(send, 401, NO_TOKEN, (b"www-authenticate", b"Bearer"))


async def _send_json(send: Any, status: int, body: dict[str, str], *more_headers: tuple[bytes, bytes]) -> None:
    headers = [(b"content-type", b"application/json"), *more_headers]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})
