"""Each sender's signature, made here as its own documentation describes it."""

import base64
import hmac
import json
import time

import pytest

from primer_site.core.errors import BadSignature
from sessions.triggers import senders
from tests.support.lab import ok

SECRET = "whsec_" + base64.b64encode(b"twenty-four bytes of key").decode()


def hex_of(text, secret):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def github(key, secret, at):
    return (body := "{}"), {"X-Hub-Signature-256": f"sha256={hex_of(body, secret)}", "X-GitHub-Delivery": key}


def gitlab(key, secret, at):
    return "{}", {"X-Gitlab-Token": secret, "Idempotency-Key": key, "X-Gitlab-Event-UUID": "one cause of many events"}


def jira(key, secret, at):
    return (body := "{}"), {"X-Hub-Signature": f"sha256={hex_of(body, secret)}", "X-Atlassian-Webhook-Identifier": key}


def linear(key, secret, at):
    body = json.dumps({"webhookTimestamp": at * 1000})
    return body, {"Linear-Signature": hex_of(body, secret), "Linear-Delivery": key}


def stripe(key, secret, at):
    body = json.dumps({"id": key})
    return body, {"Stripe-Signature": f"t={at},v1={'0' * 64},v1={hex_of(f'{at}.{body}', secret)},v0=test"}


def standard(key, secret, at):
    digest = hmac.digest(base64.b64decode(secret[6:]), f"{key}.{at}.{{}}".encode(), "sha256")
    signatures = f"v1,b2xk v1,{base64.b64encode(digest).decode()}"
    return "{}", {"webhook-id": key, "webhook-timestamp": str(at), "webhook-signature": signatures}


def bearer(key, secret, at):
    return "{}", {"Authorization": f"Bearer {secret}", "Idempotency-Key": key}


@pytest.fixture
def post(nobody):
    def post(sign, key="a", secret=SECRET, age=0):
        body, headers = sign(key, secret, int(time.time()) - age)
        return nobody.post("/hooks/t/", content=body, headers=headers | {"Content-Type": "application/json"})

    return post


SIGNERS = [(sign.__name__, sign) for sign in (github, gitlab, jira, linear, stripe, standard, bearer)]


@pytest.mark.parametrize(("name", "sign"), [*SIGNERS, ("gitlab", standard)])
def test_a_delivery_is_verified_and_its_repeat_gives_the_first_session(add_trigger, post, operator, name, sign):
    add_trigger("webhook", signature=name, secret=SECRET, input="Headers: {{ headers }}")

    first, again, other = (ok(post(sign, key), 202)["session"] for key in "aab")

    assert first == again != other
    assert post(sign, secret="whsec_" + base64.b64encode(b"another").decode()).status_code == 401
    assert post(bearer if sign is github else github).status_code == 401
    shown = ok(operator.api.get(f"sessions/{first}/"))["input"]
    assert SECRET not in shown
    assert "signature" not in shown


@pytest.mark.parametrize("sign", [linear, stripe, standard])
def test_a_delivery_that_was_signed_long_ago_is_refused(add_trigger, post, sign):
    add_trigger("webhook", signature=sign.__name__, secret=SECRET)

    assert "signed time" in ok(post(sign, age=400), 401)["errors"][0]["detail"]


def test_the_published_example_of_standard_webhooks_verifies(monkeypatch):
    headers = {"svix-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "svix-timestamp": "1614265330"}
    headers["svix-signature"] = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    monkeypatch.setattr(senders, "TOLERANCE_SECONDS", 10**10)
    verify, secret = senders.SENDERS["standard"].verify, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

    verify(senders.Post(b'{"test": 2432232314}', headers), secret)
    with pytest.raises(BadSignature):
        verify(senders.Post(b'{"test": 2432232315}', headers), secret)


def test_a_secret_that_standard_webhooks_cannot_use_is_refused_on_saving(lab, operator):
    lab.agent()
    fields = {"kind": "webhook", "signature": "standard", "secret": "not base64!", "agent": "helper", "input": "Go"}

    assert ok(operator.api.post("triggers/", json=fields), 400)["errors"][0]["attr"] == "secret"
