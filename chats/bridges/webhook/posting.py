"""Outgoing webhooks. They are signed as GitHub signs, so a trigger of another primer can take them."""

import hmac
import json

import aiohttp

from chats.bridges import limits
from chats.bridges.failures import http_failure
from chats.bridges.models import Delivery
from primer_site.core.outbound.http import client_session

SIGNATURE = "X-Hub-Signature-256"


def signature_of(body: bytes, secret: str) -> str:
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


async def send(delivery: Delivery) -> str:
    envelope = {"id": delivery.reference, "event": delivery.event, "created_at": delivery.created_at.isoformat()}
    body = json.dumps(envelope | {"data": delivery.payload}, ensure_ascii=False).encode()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "primer",
        "Idempotency-Key": delivery.reference,
        "X-Primer-Event": delivery.event,
        SIGNATURE: signature_of(body, delivery.bridge.secret),
    }
    async with (
        client_session(timeout=aiohttp.ClientTimeout(limits.SEND_SECONDS)) as session,
        session.post(delivery.bridge.real_url, data=body, headers=headers, allow_redirects=False) as response,
    ):
        if response.status >= 300:
            raise http_failure(response.status, response.headers)
    return f"HTTP {response.status}"
