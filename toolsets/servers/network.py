import logging

import httpx2

from toolsets.servers.server import NoAnswer, ServerError

# They log each URL and each response's headers. A key there may be percent-encoded, and so would not be hidden.
for name in ("httpx2", "httpcore2"):
    logging.getLogger(name).setLevel(logging.WARNING)


def network_failure(error: Exception) -> ServerError:
    """Tell a request that the server never got from one that it may have acted on."""
    if isinstance(error, httpx2.ProxyError):
        return ServerError(f"Cannot connect to the server through the proxy: {error}.")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        hint = " For a private authority, set SSL_CERT_FILE." if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
        return ServerError(f"Cannot connect to the server: {str(error) or 'timed out'}.{hint}")
    return NoAnswer("The connection to the server closed.")
