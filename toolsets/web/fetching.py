"""Getting one page, within limits, from addresses that are public or allowed."""

import asyncio
import socket
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from primer_site.core.documents.document import MAX_FILE_BYTES
from primer_site.core.documents.formats import is_packed
from primer_site.core.outbound.http import client_session
from primer_site.core.runtime.event_loop import db
from toolsets.contract import ToolError
from toolsets.web.addresses import is_public
from toolsets.web.models import is_allowed

MAX_BYTES = 2 * 2**20
MAX_REDIRECTS = 5
MAX_SECONDS = 30
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "primer (web__fetch)", "Accept": "text/html, text/*;q=0.9, */*;q=0.5"}


@dataclass(frozen=True)
class Page:
    url: URL
    status: int
    content_type: str
    body: bytes
    is_cut: bool


class _PublicSockets:
    """Makes each socket, so it judges the very address that is dialled. A name cannot resolve anew in between."""

    def __init__(self) -> None:
        self.refused = False

    def __call__(self, target: Any) -> socket.socket:
        family, kind, protocol, _, address = target
        if not is_public(address[0]):
            self.refused = True
            raise PermissionError("The address is not public.")
        return socket.socket(family, kind, protocol)


async def fetch_page(address: str) -> Page:
    url = _web_url(address.strip())
    try:
        async with asyncio.timeout(MAX_SECONDS):
            for _ in range(MAX_REDIRECTS + 1):
                answer = await _get(url)
                if isinstance(answer, Page):
                    return answer
                url = answer
    except TimeoutError:
        raise ToolError(f"The request timed out: {url} was not fetched within {MAX_SECONDS} s.") from None
    raise ToolError(f"The page redirects more than {MAX_REDIRECTS} times.")


def _web_url(address: str, base: URL | None = None) -> URL:
    try:
        url = base.join(URL(address)) if base else URL(address)
    except ValueError as error:
        raise ToolError(f"{address} is not a valid URL: {error}.") from None
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ToolError(f"{address} cannot be fetched. A URL must start with http:// or https:// and name a host.")
    return url


async def _get(url: URL) -> Page | URL:
    """The page, or where it redirects. Each request has its own connector, so no permission or cookie carries over."""
    sockets = _PublicSockets()
    socket_factory = None if await db(is_allowed, url) else sockets
    try:
        async with (
            # A proxy would dial an address that was never judged.
            client_session(direct=True, socket_factory=socket_factory, headers=HEADERS) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            if response.status in REDIRECTS and "Location" in response.headers:
                return _web_url(response.headers["Location"], url)
            return await _read(url, response)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if sockets.refused:
            raise ToolError(
                f"Refused: {url.host_port_subcomponent} is not a public address. "
                "An admin can allow the host under Toolsets > Allowed hosts."
            ) from None
        raise ToolError(f"{url} could not be fetched: {error}") from None


async def _read(url: URL, response: aiohttp.ClientResponse) -> Page:
    # The bytes are counted after decompression.
    body = bytearray()
    most = MAX_BYTES
    while len(body) <= most and (block := await response.content.read(2**16)):
        body += block
        # The start of a document is of no use. The reader refuses one that is a byte past its own limit.
        most = MAX_FILE_BYTES + 1 if is_packed(bytes(body[:1024])) else MAX_BYTES
    content_type = response.headers.get("Content-Type", "")
    return Page(url, response.status, content_type, bytes(body[:most]), is_cut=len(body) > most)
