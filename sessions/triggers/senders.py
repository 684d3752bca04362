"""How each sender of webhooks proves a delivery, and where it puts the id that its repeats share."""

import base64
import binascii
import hmac
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from primer_site.core.accounts.tokens import bearer_of
from primer_site.core.errors import BadSignature
from primer_site.core.text import parse_json

# How far a signed time may lie from ours. These are the figures that each sender recommends.
TOLERANCE_SECONDS = 300
LINEAR_TOLERANCE_SECONDS = 60
# They prove a delivery, so no model is shown them.
PROOF_HEADERS = {
    *("x-hub-signature-256", "x-hub-signature", "x-gitlab-token", "linear-signature", "stripe-signature"),
    *("webhook-signature", "svix-signature", "authorization"),
}


@dataclass(frozen=True)
class Post:
    content: bytes
    # By lower-case name.
    headers: Mapping[str, str]

    def header(self, *names: str) -> str:
        """The first of these that was sent."""
        return next((value for name in names if (value := self.headers.get(name.lower(), "").strip())), "")

    def field(self, name: str) -> Any:
        try:
            body = parse_json(self.content)
        except ValueError:
            return None
        return body.get(name) if isinstance(body, dict) else None


@dataclass(frozen=True)
class Sender:
    label: str
    # Given the secret. Raises BadSignature.
    verify: Callable[[Post, str], None]
    delivery_id: Callable[[Post], str]


def _require_match(expected: str, given: list[str], rule: str) -> None:
    if not any(hmac.compare_digest(expected.encode(), each.encode()) for each in given):
        raise BadSignature(rule)


def _require_recent(sent_at: Any, tolerance: int, units_a_second: int = 1) -> None:
    digits = str(sent_at)
    is_time = digits.isascii() and digits.isdigit() and len(digits) < 20
    if not is_time or abs(time.time() - int(digits) / units_a_second) > tolerance:
        raise BadSignature(f"The delivery's signed time is more than {tolerance} s from this server's.")


def _hex_of_body(header: str, prefix: str = "") -> Callable[[Post, str], None]:
    def verify(post: Post, secret: str) -> None:
        expected = prefix + hmac.digest(secret.encode(), post.content, "sha256").hex()
        rule = f"{header} must be {prefix and prefix + ' and '}the body's HMAC-SHA256 under the trigger's secret."
        _require_match(expected, [post.header(header).lower()], rule)

    return verify


def _linear(post: Post, secret: str) -> None:
    _hex_of_body("Linear-Signature")(post, secret)
    if (sent_at := post.field("webhookTimestamp")) is not None:
        _require_recent(sent_at, LINEAR_TOLERANCE_SECONDS, units_a_second=1000)


def _stripe(post: Post, secret: str) -> None:
    # While a secret is being rolled, there is one v1 for each.
    pairs = [part.strip().partition("=")[::2] for part in post.header("Stripe-Signature").split(",")]
    sent_at = dict(pairs).get("t", "")
    expected = hmac.digest(secret.encode(), f"{sent_at}.".encode() + post.content, "sha256").hex()
    rule = "Stripe-Signature must hold t and a v1 that was made with the trigger's secret."
    _require_match(expected, [value for name, value in pairs if name == "v1"], rule)
    _require_recent(sent_at, TOLERANCE_SECONDS)


def standard_key(secret: str) -> bytes | None:
    """Standard Webhooks writes a key as base64, with or without its padding, after `whsec_`."""
    try:
        return base64.b64decode((text := secret.removeprefix("whsec_")) + "=" * (-len(text) % 4), validate=True) or None
    except (binascii.Error, ValueError):
        return None


def _standard(post: Post, secret: str) -> None:
    # Svix sends the same three headers under its own name.
    delivery, sent_at, given = (
        post.header(f"webhook-{name}", f"svix-{name}") for name in ("id", "timestamp", "signature")
    )
    rule = "webhook-signature must sign webhook-id, webhook-timestamp and the body with the trigger's secret."
    if not (delivery and (key := standard_key(secret))):
        raise BadSignature(rule)
    digest = hmac.digest(key, f"{delivery}.{sent_at}.".encode() + post.content, "sha256")
    _require_match(f"v1,{base64.b64encode(digest).decode()}", given.split(), rule)
    _require_recent(sent_at, TOLERANCE_SECONDS)


def _gitlab(post: Post, secret: str) -> None:
    """GitLab sends a secret token as it is, and signs with a signing token. A webhook may have both."""
    token = post.header("X-Gitlab-Token")
    if post.header("webhook-signature") and not hmac.compare_digest(token.encode(), secret.encode()):
        _standard(post, secret)
    else:
        _require_match(secret, [token], "X-Gitlab-Token must be the trigger's secret.")


def _bearer(post: Post, secret: str) -> None:
    _require_match(secret, [bearer_of(post.header("Authorization"))], "Authorization must be Bearer and the secret.")


def _in_header(*names: str) -> Callable[[Post], str]:
    return lambda post: post.header(*names)


SENDERS = {
    "github": Sender("GitHub", _hex_of_body("X-Hub-Signature-256", "sha256="), _in_header("X-GitHub-Delivery")),
    # Events that one event caused share its UUID, so that counts only for a GitLab too old to send anything better.
    "gitlab": Sender("GitLab", _gitlab, _in_header("webhook-id", "Idempotency-Key", "X-Gitlab-Event-UUID")),
    "jira": Sender("Jira", _hex_of_body("X-Hub-Signature", "sha256="), _in_header("X-Atlassian-Webhook-Identifier")),
    "linear": Sender("Linear", _linear, _in_header("Linear-Delivery")),
    "stripe": Sender("Stripe", _stripe, lambda post: str(post.field("id") or "")),
    "standard": Sender("Standard Webhooks", _standard, _in_header("webhook-id", "svix-id")),
    "bearer": Sender("Bearer token", _bearer, _in_header()),
}


def sender_choices() -> dict[str, str]:
    return {name: sender.label for name, sender in SENDERS.items()}
