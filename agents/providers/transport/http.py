"""The process's one kept HTTP session."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.transport.failures import Broken, Unreachable, refusal
from primer_site.core.outbound.http import client_session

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
            "POST" if body else "GET", url, data=body, headers=headers, allow_redirects=False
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
        _sessions[loop] = client_session(timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS))
    return _sessions[loop]
