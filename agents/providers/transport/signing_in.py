"""The headers that sign a request in: a key, or a token from Microsoft Entra or Google."""

import asyncio
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from primer_site.core.secrecy import logs

ENTRA_SCOPE = "https://cognitiveservices.azure.com/.default"
GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
KEY_HEADERS = {"anthropic": "x-api-key", "azure": "api-key", "gemini": "x-goog-api-key", "vertex": "x-goog-api-key"}
# The libraries renew a token well before it expires, and give the same one until then.
TOKEN_KEPT_SECONDS = 60


@dataclass
class _Token:
    fetch: Callable[[], str]
    value: str = ""
    good_until: float = 0


async def headers_for(endpoint: Endpoint, **more: str) -> dict[str, str]:
    """The provider's own headers come last, so that a gateway's can replace any of ours."""
    kind, key = endpoint.kind.name, endpoint.api_key
    headers = {"Content-Type": "application/json"} | more
    if kind == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    if uses_token(endpoint):
        headers["Authorization"] = f"Bearer {await _token(endpoint)}"
    elif key:
        headers |= {KEY_HEADERS[kind]: key} if kind in KEY_HEADERS else {"Authorization": f"Bearer {key}"}
    replaced = set(map(str.lower, endpoint.headers))
    return {name: value for name, value in headers.items() if name.lower() not in replaced} | endpoint.headers


def uses_token(endpoint: Endpoint) -> bool:
    kind, key = endpoint.kind.name, endpoint.api_key
    has_secret = (kind == "azure" and key.count(":") >= 2) or (kind == "vertex" and key.startswith("{"))
    return has_secret or endpoint.uses_cloud_identity


async def _token(endpoint: Endpoint) -> str:
    token = _token_for(endpoint.kind.name, "" if endpoint.uses_cloud_identity else endpoint.api_key, endpoint.revision)
    if time.monotonic() > token.good_until:
        token.value = await signed_in(token.fetch)
        token.good_until = time.monotonic() + TOKEN_KEPT_SECONDS
        logs.hide(token.value)
    return token.value


async def signed_in(sign_in: Callable[[], Any]) -> Any:
    """The clouds' libraries block, and each has many kinds of error."""
    try:
        return await asyncio.to_thread(sign_in)
    except Exception as error:
        raise ModelError("bad_key", f"Signing in failed: {error}") from None


@lru_cache(maxsize=64)
def _token_for(kind: str, key: str, revision: str) -> _Token:
    credential = cache(partial(_entra if kind == "azure" else _google, key))
    return _Token(lambda: credential()())


def _entra(key: str) -> Callable[[], str]:
    identity = import_module("azure.identity")
    credential = identity.ClientSecretCredential(*key.split(":", 2)) if key else identity.DefaultAzureCredential()
    return identity.get_bearer_token_provider(credential, ENTRA_SCOPE)


def _google(key: str) -> Callable[[], str]:
    if key:
        accounts = import_module("google.oauth2.service_account")
        credential = accounts.Credentials.from_service_account_info(json.loads(key), scopes=GOOGLE_SCOPES)
    else:
        credential, _ = import_module("google.auth").default(GOOGLE_SCOPES)

    def token() -> str:
        if not credential.valid:
            credential.refresh(import_module("google.auth.transport.requests").Request())
        return str(credential.token)

    return token
