"""Sending a request to a REST API with its credentials. Nothing that may have been acted on is sent again."""

import asyncio
import ssl
from base64 import b64encode
from dataclasses import dataclass, replace
from importlib.metadata import version
from urllib.parse import urlencode, urljoin

import httpx2

from primer_site.core.documents.plain_text import decode
from primer_site.core.outbound.settings import tls_context
from primer_site.core.runtime.lazy_imports import import_in_thread
from primer_site.core.secrecy import logs
from toolsets.openapi.operation import READING_METHODS
from toolsets.openapi.requests import Request, origin_of
from toolsets.servers.network import network_failure
from toolsets.servers.server import NoAnswer, Server, ServerError

CONNECT_SECONDS = 10
MAX_REDIRECTS = 5
USER_AGENT = f"primer/{version('primer')}"


@dataclass(frozen=True)
class Response:
    status: int
    headers: httpx2.Headers
    body: bytes
    is_cut: bool
    # None if the response names none.
    encoding: str | None

    @property
    def text(self) -> str:
        # A body that was cut may end inside a character, and would then not pass for UTF-8.
        if self.encoding or self.is_cut:
            return self.body.decode(self.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
        return decode(self.body)[0]


async def send(
    request: Request, server: Server | None, *, seconds: float, most_bytes: int, leaves_origin: bool = False
) -> Response:
    """With no server, no credentials. Raises NoAnswer if it may have arrived, and another ServerError if not."""
    token = await _token(server)
    response = await _follow(request, server, token, seconds, most_bytes, leaves_origin)
    # A 401 says that nothing was done, so it is safe to send again with a new token.
    if token and response.status == 401:
        response = await _follow(request, server, await _token(server, token), seconds, most_bytes, leaves_origin)
    return response


async def _token(server: Server | None, rejected: str | None = None) -> str:
    if not (server and server.uses_oauth):
        return ""
    client = await import_in_thread("toolsets.credentials.oauth_client")
    try:
        token = await client.auth_for(server).get_access_token(rejected_token=rejected)
    except client.OAuthError as error:
        raise await client.explain(error, server) from None
    server.note_token(token)
    logs.hide(token)
    return token


async def _follow(
    request: Request, server: Server | None, token: str, seconds: float, most_bytes: int, leaves_origin: bool
) -> Response:
    # A new client, so that no cookie serves two users, and no call is lost on a connection that had gone stale.
    client = httpx2.AsyncClient(
        verify=tls_context(), timeout=httpx2.Timeout(None, connect=min(CONNECT_SECONDS, seconds / 2))
    )
    was_answered = False
    try:
        async with asyncio.timeout(seconds), client:
            for _ in range(MAX_REDIRECTS + 1):
                response = await _exchange(client, _with_credentials(request, server, token), most_bytes)
                was_answered = True
                # Only these two say that a call which acts was not made, and is to be sent again as it is.
                repeats = (301, 302, 303, 307, 308) if request.method in READING_METHODS else (307, 308)
                if response.status not in repeats or "Location" not in response.headers:
                    break
                target = urljoin(request.url, response.headers["Location"])
                if not (leaves_origin or origin_of(target) == origin_of(request.url)):
                    break
                request = replace(request, url=target)
    except TimeoutError:
        raise NoAnswer(f"The server did not answer within {seconds:g} s.") from None
    except (httpx2.RequestError, ssl.SSLError) as error:
        raise network_failure(error) from None
    except (httpx2.InvalidURL, ValueError):
        raise (NoAnswer if was_answered else ServerError)("The address is not a valid URL.") from None
    return response


async def _exchange(client: httpx2.AsyncClient, request: Request, most_bytes: int) -> Response:
    body = bytearray()
    headers = {"User-Agent": USER_AGENT} | request.headers
    async with client.stream(
        request.method, request.url, headers=headers, content=request.content, files=request.parts
    ) as response:
        async for block in response.aiter_bytes():
            body += block
            if len(body) > most_bytes:
                break
    is_cut = len(body) > most_bytes
    encoding = response.encoding if response.charset_encoding else None
    return Response(response.status_code, response.headers, bytes(body[:most_bytes]), is_cut, encoding)


def _with_credentials(request: Request, server: Server | None, token: str) -> Request:
    """A toolset's `headers` go where the spec wants each key: in a header, the query or a cookie."""
    places = {name.lower(): (name, place) for name, place in request.key_places.items()}
    own = dict(server.headers) if server else {}
    moved = [
        (*places[name.lower()], own.pop(name))
        for name in list(own)
        if places.get(name.lower(), ("", "header"))[1] != "header"
    ]
    headers = httpx2.Headers(request.headers)
    headers.update(own)
    if token:
        headers["Authorization"] = f"Bearer {token}"
    elif server and "Authorization" in headers:
        headers["Authorization"] = _authorization(headers["Authorization"], request.scheme, server)
    own_cookies = {each.partition("=")[0].strip() for each in headers.get("Cookie", "").split(";")}
    cookies = [(name, value) for name, value in request.cookies if name not in own_cookies]
    cookies += [(name, value) for name, place, value in moved if place == "cookie"]
    if cookies:
        headers["Cookie"] = "; ".join(filter(None, [headers.get("Cookie"), *map("=".join, cookies)]))
    url = request.url
    if (keys := urlencode([(name, value) for name, place, value in moved if place == "query"])) and keys not in url:
        url += f"{'&' if '?' in url else '?'}{keys}"
    return replace(request, url=url, headers={name.decode(): value.decode() for name, value in headers.raw})


def _authorization(value: str, scheme: str, server: Server) -> str:
    """People may type `Basic user:password`, or leave out the word that comes first."""
    value = f"{scheme} {value}" if scheme and " " not in value else value
    word, _, login = value.partition(" ")
    if word.lower() == "basic" and ":" in login:
        server.note_token(encoded := b64encode(login.encode()).decode())
        return f"Basic {encoded}"
    return value
