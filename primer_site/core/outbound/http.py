"""aiohttp sessions that follow the outbound settings."""

from typing import Any

import aiohttp
from yarl import URL

from primer_site.core.outbound.settings import proxy_for, tls_context

# aiohttp stops at 8 KB, which a gateway's cookie or security policy can exceed.
MAX_HEADER_BYTES = 64 * 1024


def client_session(*, direct: bool = False, socket_factory: Any = None, **options: Any) -> aiohttp.ClientSession:
    """With `direct`, no proxy is used. aiohttp's own `trust_env` costs each request a thread, and sends ~/.netrc."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=tls_context(), socket_factory=socket_factory),
        cookie_jar=aiohttp.DummyCookieJar(),
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
        middlewares=() if direct else (_choose_proxy,),
        **options,
    )


async def _choose_proxy(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """It overrules an SDK that has chosen a proxy by rules of its own."""
    proxy = proxy_for(str(request.url))
    request.update_proxy(URL(proxy) if proxy else None, None, None)
    try:
        return await send(request)
    except aiohttp.ClientHttpProxyError as error:
        # aiohttp's own text holds the proxy's password.
        raise aiohttp.ClientProxyConnectionError(
            request.connection_key, OSError(None, f"The proxy answered HTTP {error.status}")
        ) from None
