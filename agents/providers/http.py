"""The process's one kept HTTP session."""

import asyncio
import urllib.request
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from urllib.parse import urlsplit

import aiohttp

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.failures import Broken, Unreachable, refusal

CONNECT_SECONDS = 3
MAX_BODY_BYTES = 16 * 2**20

_sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}


@asynccontextmanager
async def send(
    endpoint: Endpoint, url: str, headers: dict[str, str], body: bytes | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """A 2xx response, or a ModelError. Leaving the block before the body's end closes the connection."""
    try:
        async with _session().request(
            "POST" if body else "GET",
            url,
            data=body,
            headers=headers,
            allow_redirects=False,
            proxy=_proxy_for(endpoint.base_url),
        ) as response:
            if response.status >= 300:
                raise refusal(endpoint, response.status, await read(response), response.headers.get("Retry-After"))
            yield response
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
        raise Unreachable(endpoint, error) from None
    except aiohttp.ClientResponseError as error:
        raise Unreachable(endpoint, error.message) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ConnectionError):
        raise Broken("The connection broke before the answer was finished.") from None


async def read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for block in response.content.iter_any():
        body += block
        if len(body) > MAX_BODY_BYTES:
            raise ModelError("answer_too_large", f"The server sent more than {MAX_BODY_BYTES // 2**20} MB at once.")
    return bytes(body)


async def close_session() -> None:
    if session := _sessions.pop(asyncio.get_running_loop(), None):
        await session.close()


def _session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        _sessions[loop] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        )
    return _sessions[loop]


@lru_cache(maxsize=256)
def _proxy_for(base_url: str) -> str | None:
    """aiohttp's own `trust_env` would look this up on a thread for each request, and send ~/.netrc too."""
    address = urlsplit(base_url)
    return None if urllib.request.proxy_bypass(address.netloc) else urllib.request.getproxies().get(address.scheme)
