"""Posting to a webhook trigger as GitHub does."""

import hmac
import json

SECRET = "a shared secret"


def signature(content, secret=SECRET):
    return "sha256=" + hmac.new(secret.encode(), content, "sha256").hexdigest()


def deliver(client, trigger_id, body, secret=SECRET, headers=None):
    """`body` is JSON, or bytes that are sent as they are."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    signed = {"Content-Type": "application/json", "X-Hub-Signature-256": signature(content, secret)}
    return client.post(f"/hooks/{trigger_id}/", content=content, headers=signed | (headers or {}))
