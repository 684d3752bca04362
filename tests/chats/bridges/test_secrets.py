import pytest

from chats.bridges.models import Bridge
from tests.support.agents import form_values
from tests.support.lab import ok
from tests.support.listeners import Listener
from tests.support.waiting import eventually
from tests.toolsets.calling import refusal

KEY = "Xk3Lm9Qp2Rs7Tv1Wy5Zb8Cd4"
MAIL = {"kind": "email", "url": "smtp://127.0.0.1:9", "sender": "primer@example.com", "username": "primer"}
FORMS = [("/bridges/b/edit/", "form.form-panel"), ("/admin/bridges/bridge/b/change/", "#bridge_form")]


@pytest.mark.parametrize(
    ("fields", "secret", "moved"),
    [
        (MAIL, "secret", "smtp://localhost:9"),
        ({"kind": "webhook", "url": "http://127.0.0.1:9/a"}, "secret", "http://127.0.0.1:9/b"),
        ({"kind": "slack", "agent": "helper"}, "token", "http://127.0.0.1:9/api/"),
    ],
)
def test_a_new_url_needs_the_secret_again(admin, lab, fields, secret, moved):
    lab.agent()
    row = admin.create("bridges/", id="b", **fields, **{secret: "sunflower"})
    ok(admin.api.put("bridges/b/", json=row))
    assert "again" in refusal(admin.api.patch("bridges/b/", json={"url": moved}))[secret]
    assert ok(admin.api.patch("bridges/b/", json={"url": moved, secret: "sunflower"}))["url"] == moved


@pytest.mark.parametrize(("path", "selector"), FORMS)
def test_a_form_takes_the_password_again_or_removes_it(admin, path, selector):
    admin.create("bridges/", id="b", secret="sunflower", **MAIL)

    def save(**changes):
        return admin.browser.post(path, data=form_values(admin.browser.get(path), selector) | changes)

    assert "give the password again" in save(url="smtp://localhost:9").text
    assert "not both" in save(secret="marigold", remove_secret="on").text
    assert Bridge.objects.values_list("url", "secret").get() == (MAIL["url"], "sunflower")
    assert save(url="smtp://localhost:9", secret="sunflower").is_redirect
    assert save(url="smtp://localhost:7", remove_secret="on").is_redirect
    assert Bridge.objects.values_list("url", "secret").get() == ("smtp://localhost:7", "")


def test_a_key_in_a_webhooks_url_is_masked_and_still_sent(admin):
    with Listener() as receiver:
        row = admin.create("bridges/", id="b", kind="webhook", url=f"{receiver.url}hooks/{KEY}", secret="sunflower")
        ok(admin.api.put("bridges/b/", json=row))
        admin.api.post("bridges/b/test/")
        assert eventually(lambda: receiver.requests)[0].path == f"/hooks/{KEY}"
    for page in ("/bridges/", "/bridges/b/", "/api/v1/bridges/", "/api/v1/audit/", *(path for path, _ in FORMS)):
        assert KEY not in admin.browser.get(page).raise_for_status().text
