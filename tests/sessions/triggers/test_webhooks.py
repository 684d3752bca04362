import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest

from sessions.models import Session
from sessions.triggers import limits
from sessions.triggers.models import Trigger
from tests.support.agents import html_of
from tests.support.hooks import SECRET, deliver
from tests.support.lab import ok

ISSUE = {"action": "opened", "issue": {"title": "Café & {{ 1 + 1 }}", "body": None}}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def input_of(response):
    return Session.objects.get(pk=ok(response, 202)["session"]).input


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (json.dumps(ISSUE).encode(), {}),
        (b"\xef\xbb\xbf" + json.dumps(ISSUE, ensure_ascii=False).encode(), {}),
        (urlencode({"payload": json.dumps(ISSUE)}).encode(), FORM),
        (json.dumps(ISSUE).encode(), FORM),
    ],
    ids=["json", "with a BOM", "form", "json as curl labels it"],
)
def test_the_event_fills_the_input_and_stays_text(add_trigger, nobody, content, headers):
    add_trigger("webhook", input="{{ headers['X-GitHub-Event'] }}: {{ body.issue.title }}{{ body.issue.body }}")

    response = deliver(nobody, "t", content, headers=headers | {"X-GitHub-Event": "issues"})

    assert input_of(response) == "issues: Café & {{ 1 + 1 }}"


def test_a_wrong_or_missing_signature_is_a_401(add_trigger, nobody):
    add_trigger("webhook")

    assert deliver(nobody, "t", ISSUE, secret="another").status_code == 401
    assert nobody.post("/hooks/t/", json=ISSUE).status_code == 401
    assert deliver(nobody, "other", ISSUE).status_code == 404
    assert not Session.objects.exists()


@pytest.mark.parametrize("header", ["X-GitHub-Delivery", "Idempotency-Key"])
def test_a_repeated_delivery_gives_the_first_session(add_trigger, nobody, header):
    add_trigger("webhook")

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda key: ok(deliver(nobody, "t", ISSUE, headers={header: key}), 202), "aaab"))

    assert answers[0] == answers[1] == answers[2] != answers[3]
    assert Session.objects.count() == 2


def test_size_nesting_and_rate_are_limited(add_trigger, nobody, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DELIVERIES_PER_MINUTE", 2)
    add_trigger("webhook")

    assert deliver(nobody, "t", {"text": "x" * limits.MAX_BODY_BYTES}).status_code == 413
    assert deliver(nobody, "t", b"[" * 100_000).status_code == 400
    answers = [deliver(nobody, "t", ISSUE) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [202, 202, 429]
    assert 0 < int(answers[2].headers["Retry-After"]) <= 60


def test_an_input_that_cannot_be_filled_is_recorded_and_can_be_delivered_again(add_trigger, nobody, operator):
    add_trigger("webhook", input="{{ body.comment.body }}")
    key = {"X-GitHub-Delivery": "1"}

    assert "no key comment" in ok(deliver(nobody, "t", ISSUE, headers=key), 400)["errors"][0]["detail"]
    assert ok(operator.api.get("triggers/t/firings/"))["results"][0]["status"] == "failed"
    ok(operator.api.patch("triggers/t/", json={"input": "{{ body.action }}"}))
    assert input_of(deliver(nobody, "t", ISSUE, headers=key)) == "opened"


def test_one_that_is_off_starts_nothing(add_trigger, nobody):
    add_trigger("webhook", enabled=False)

    assert deliver(nobody, "t", ISSUE).status_code == 409
    assert not Session.objects.exists()


def test_secrets_reach_no_page_and_no_model(add_trigger, nobody, admin):
    add_trigger("webhook", input="Got {{ headers }}")

    given = input_of(deliver(nobody, "t", ISSUE, headers={"Authorization": "Bearer hush"}))

    assert "content-type" in given and "hush" not in given and "sha256=" not in given
    for path in ["/api/v1/triggers/t/", "/triggers/t/", "/triggers/t/edit/", "/admin/triggers/trigger/t/change/"]:
        response = admin.browser.get(path)
        assert (response.status_code, SECRET in response.text) == (200, False), path


def test_the_examples_save_and_take_an_issue_and_a_ping(lab, operator, nobody):
    lab.agent()
    for example in Path("examples/triggers").iterdir():
        operator.create("triggers/", **json.loads(example.read_text()))

    assert "Café" in input_of(deliver(nobody, "github-issues", ISSUE, "replace-me"))
    assert "nothing to do" in input_of(deliver(nobody, "github-issues", {"zen": "Hi"}, "replace-me"))


def test_a_forgotten_secret_does_not_let_an_empty_one_sign(add_trigger, nobody):
    add_trigger("webhook")
    Trigger.objects.update(secret="")
    assert deliver(nobody, Trigger.objects.get().id, {}, secret="").status_code == 401
    assert not Session.objects.exists()


def test_a_delivery_that_misses_the_condition_starts_nothing(add_trigger, nobody, operator):
    add_trigger("webhook", when="headers['X-GitHub-Event'] == 'issues' && body.action == 'opened'")
    issues = {"X-GitHub-Event": "issues"}

    assert ok(deliver(nobody, "t", {"action": "closed"}, headers=issues), 202) == {"session": None}
    assert ok(deliver(nobody, "t", {"action": "opened"}, headers=issues), 202)["session"]

    assert [each["status"] for each in ok(operator.api.get("triggers/t/firings/"))["results"]] == ["started", "skipped"]
    assert ok(operator.api.get("triggers/t/"))["failures"] == 0
    assert ok(operator.api.patch("triggers/t/", json={"when": "bodi.x"}), 400)["errors"][0]["attr"] == "when"


def test_fire_now_takes_the_headers_that_the_input_reads(add_trigger, operator):
    add_trigger("webhook", input="It is {{ headers['X-GitHub-Event'] }}")

    assert "X-GitHub-Event: " in html_of(operator.browser.get("/triggers/t/fire/")).select_one("[name=headers]").text
    operator.browser.post("/triggers/t/fire/", data={"body": "{}", "headers": "x-github-event: ping\r\n"})
    ok(operator.api.post("triggers/t/fire/", json={"headers": {"X-GitHub-Event": "push"}}), 202)

    assert [each["input"] for each in ok(operator.api.get("sessions/"))["results"]] == ["It is push", "It is ping"]
