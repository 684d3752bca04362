import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from chats.bridges import deliveries, limits
from chats.bridges.models import Bridge, Delivery
from tests.support.hooks import SECRET, signature
from tests.support.lab import ok, open_items, settled, start_session
from tests.support.listeners import Answer, Listener, Mailbox
from tests.support.model_server import call, play
from tests.support.waiting import eventually


@pytest.fixture
def mailbox(admin):
    with Mailbox() as mailbox:
        admin.create("bridges/", id="mail", kind="email", url=mailbox.url, sender="primer@example.com")
        yield mailbox


@pytest.fixture
def receiver(admin):
    with Listener() as receiver:
        admin.create("bridges/", id="hook", kind="webhook", url=receiver.url, secret=SECRET)
        yield receiver


def give_addresses(admin, *people):
    for person in people:
        ok(admin.api.patch(f"users/{person.user.pk}/", json={"email": f"{person.user.username}@example.com"}))


def delivery(**state):
    return eventually(Delivery.objects.filter(**state).first)


def test_whoever_may_decide_gets_a_link_that_decides_nothing(mailbox, lab, admin, operator, member):
    give_addresses(admin, operator, member)
    lab.policy()
    run = lab.chat(member).say(play(call("bank__pay", amount=5)))

    mail = mailbox.to("operator@example.com")
    card = operator.browser.get(mail.get_content().splitlines()[1])

    assert mail["Subject"] == "[primer] helper asks to run bank__pay"
    assert '"amount": 5' in mail.get_content()
    assert "Approve" in card.text
    assert (len(open_items(operator, run["id"])), lab.bank.ran, Delivery.objects.count()) == (1, [], 1)


def test_a_session_is_told_only_to_those_who_can_see_it_and_sets_no_header(mailbox, receiver, lab, admin, member):
    give_addresses(admin, admin, member)
    ok(admin.api.patch("bridges/mail/", json={"recipients": ["team@example.com"]}))
    lab.agent()

    settled(
        member, start_session(member, agent="helper", input=play("Done\r\nBcc: all@example.com\r\n\r\né")).first_run
    )

    mail = mailbox.to("member@example.com")
    assert (mail["Bcc"], Delivery.objects.count()) == (None, 1)
    assert mail.get_content().split()[-4:] == ["Done", "Bcc:", "all@example.com", "é"]


def test_a_webhook_gets_a_signed_output_or_failure(receiver, lab, admin):
    lab.agent()
    for reply in ["Fine", {"status": 401, "text": "Bad key"}]:
        settled(admin, start_session(admin, agent="helper", input=play(reply)).first_run)

    eventually(lambda: len(receiver.requests) == 2)

    told = {request.json["event"]: request.json["data"] for request in receiver.requests}
    assert told["session.completed"]["output"] == "Fine"
    assert "Bad key" in told["session.failed"]["error"]["detail"]
    assert all(each.headers["X-Hub-Signature-256"] == signature(each.content) for each in receiver.requests)


def test_a_delivery_backs_off_and_keeps_its_key(receiver, admin, monkeypatch):
    monkeypatch.setattr(limits, "FIRST_WAIT_SECONDS", 100)
    receiver.answers += [Answer(503), Answer(503), Answer(429, headers={"Retry-After": "600"})]
    admin.api.post("bridges/hook/test/")

    waits = []
    for attempts in (1, 2, 3):
        waits.append((delivery(status="retrying", attempts=attempts).due_at - timezone.now()).total_seconds())
        Delivery.objects.update(due_at=timezone.now())
        deliveries.sweep()

    assert delivery(status="delivered").attempts == 4
    assert waits == pytest.approx([100, 200, 600], abs=20)
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 1


def test_a_refusal_is_final_until_an_admin_retries(mailbox, admin):
    give_addresses(admin, admin)
    mailbox.refusals.append("550 No such user")
    admin.api.post("bridges/mail/test/")

    failed = delivery(status="failed")
    assert all("550 No such user" in admin.browser.get(page).text for page in ("/", "/bridges/mail/"))
    ok(admin.api.post(f"deliveries/{failed.pk}/retry/"))

    assert "It works" in mailbox.to("admin@example.com").get_content()
    delivery(status="delivered")
    assert "Failing bridges" not in admin.browser.get("/").text
    assert admin.api.post(f"deliveries/{failed.pk}/retry/").status_code == 409


def test_one_whose_worker_died_is_sent_and_one_that_is_too_old_fails(receiver):
    past = timezone.now() - timedelta(seconds=1)
    receiver.answers.append(Answer(500))
    Delivery.objects.create(bridge_id="hook", event="test", created_at=past - limits.TRIED_FOR)
    delivery(status="failed")

    Delivery.objects.create(bridge_id="hook", event="test", status="sending", attempts=1, due_at=past)

    assert delivery(status="delivered").attempts == 2


def test_a_bad_bridge_is_refused_and_only_admins_make_one(admin, operator, lab):
    lab.agent()
    for example in Path("examples/bridges").glob("*.json"):
        good = json.loads(example.read_text()) | {"enabled": False}
        assert operator.api.post("bridges/", json=good).status_code == 403
        for name, value in [("url", "ftp://x"), ("recipients", ["a@b.c\nBcc: d@e.f"]), ("secret", "a\nb")]:
            assert ok(admin.api.post("bridges/", json=good | {name: value}), 400)["errors"][0]["attr"] == name
        admin.create("bridges/", **good)


def test_a_put_drops_the_recipients_that_it_leaves_out_and_keeps_the_secret(admin):
    fields = {"kind": "email", "url": "smtp://127.0.0.1", "sender": "primer@example.com", "enabled": False}
    admin.create("bridges/", id="mail", recipients=["a@example.com"], events=["session.failed"], secret="pw", **fields)
    replaced = ok(admin.api.put("bridges/mail/", json=fields))

    assert (replaced["recipients"], len(replaced["events"]), Bridge.objects.get().secret) == ([], 3, "pw")


def test_a_trigger_that_cannot_start_is_told_as_a_failed_session(receiver, mailbox, lab, admin, operator):
    give_addresses(admin, operator)
    lab.agent()
    operator.create("triggers/", id="t", kind="webhook", secret=SECRET, agent="helper", input="{{ body.missing }}")

    assert operator.api.post("triggers/t/fire/").status_code == 400

    told = eventually(lambda: receiver.requests)[0].json
    assert (told["event"], told["data"]["trigger"], told["data"]["id"]) == ("session.failed", "t", None)
    assert "missing" in told["data"]["error"]["detail"]
    assert mailbox.to("operator@example.com")["Subject"] == "[primer] The trigger t could not start a session"
