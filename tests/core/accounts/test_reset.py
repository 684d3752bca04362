"""Taking an account back from a thief."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
from django.contrib.auth.management.commands import changepassword
from django.core.management import call_command
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from agents.runs.models import Run
from chats.bridges.models import LinkCode, SlackLink
from primer_site.core.models import ApiToken, AuditEntry
from tests.console.pages import parse, texts, twice
from tests.support.hooks import SECRET
from tests.support.lab import ok
from tests.support.model_server import Reply, call, play
from tests.support.people import PASSWORD
from tests.support.stack import Stack
from tests.support.waiting import eventually

NEW = "a longer and newer one"
LOGGED_OUT = 4401


@contextmanager
def socket_of(person, by="token"):
    login = (
        {"Authorization": f"Bearer {person.token}"} if by == "token" else {"Cookie": f"sessionid={person.session_id}"}
    )
    with connect(f"{person.server.replace('http', 'ws')}/ws/v1/inbox/", additional_headers=login, proxy=None) as socket:
        socket.recv(timeout=10)
        yield socket


def close_code(socket):
    """It gives up long before a socket's own periodic check."""
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(timeout=10)
    return closed.value.rcvd.code


@pytest.fixture(params=["console", "api", "manage.py"])
def reset(request, admin, monkeypatch):
    def reset_password(person):
        if request.param == "console":
            assert admin.browser.post(f"/users/{person.user.pk}/password/", data=twice(NEW)).status_code == 302
        elif request.param == "api":
            ok(admin.api.patch(f"users/{person.user.pk}/", json={"password": NEW}))
        else:
            monkeypatch.setattr(changepassword.getpass, "getpass", lambda prompt: NEW)
            call_command("changepassword", person.user.username)

    return reset_password


def test_a_reset_ends_the_tokens_and_sockets_of_that_user_only(reset, member, operator):
    with socket_of(member) as by_token, socket_of(member, "cookie") as by_cookie, socket_of(operator) as bystander:
        reset(member)

        assert close_code(by_token) == close_code(by_cookie) == LOGGED_OUT
        assert bystander.ping().wait(10)
    assert (member.api.get("me/").status_code, operator.api.get("me/").status_code) == (401, 200)
    assert AuditEntry.objects.filter(kind="token", action="delete").count() == 1


def test_a_reset_ends_what_a_thief_left_behind(reset, lab, admin, operator):
    lab.policy()
    parked = lab.chat(operator).say(play(call("bank__pay", amount=5)))
    operator.create("triggers/", id="back-door", kind="webhook", secret=SECRET, agent="helper", input="Go")
    admin.create("triggers/", id="other", kind="webhook", secret=SECRET, agent="helper", input="Go")
    SlackLink.objects.create(user=operator.user, team="T1", slack_user="UTHIEF")
    LinkCode.objects.create(user=operator.user, digest="d", expires_at="2999-01-01T00:00Z")
    dialog = admin.browser.get(f"/users/{operator.user.pk}/password/").text
    assert all(each in dialog for each in ("1 API token", "1 Slack link", "1 trigger", "1 unfinished run"))

    reset(operator)

    assert not SlackLink.objects.exists() and not LinkCode.objects.exists()
    assert {row["id"]: row["enabled"] for row in ok(admin.api.get("triggers/"))["results"]} == {
        "back-door": False,
        "other": True,
    }
    assert Run.objects.get(id=parked["id"]).status == "cancelled"
    assert "password of operator" in admin.browser.get("/").text
    ok(admin.api.patch("triggers/back-door/", json={"enabled": True}))
    assert "password of operator" not in admin.browser.get("/").text


def test_a_thief_who_keeps_making_tokens_keeps_none(admin, member):
    def make_tokens():
        while api.post("tokens/", json={"name": "spare"}).status_code == 201:
            pass

    api = member.api
    with ThreadPoolExecutor(4) as threads:
        for _ in range(4):
            threads.submit(make_tokens)
        eventually(lambda: ApiToken.objects.count() > 5)
        ok(admin.api.patch(f"users/{member.user.pk}/", json={"password": NEW}))
        if member.api.get("me/").is_success:
            ApiToken.objects.filter(name="tests").delete()
    assert not ApiToken.objects.filter(user=member.user).exists()


def test_an_admin_may_say_that_the_password_was_only_forgotten(admin, member):
    assert member.api.get("me/").is_success
    admin.browser.post(f"/users/{member.user.pk}/password/", data=twice(NEW) | {"keep_access": "on"})
    ok(admin.api.patch(f"users/{member.user.pk}/", json={"password": f"{NEW}!", "keep_access": True}))
    assert member.api.get("me/").is_success
    assert AuditEntry.objects.filter(kind="user").count() == 2


@pytest.mark.parametrize(("box", "status"), [({"end_access": "on"}, 401), ({}, 200)])
def test_ones_own_change_offers_the_same_ticked(member, box, status):
    assert member.api.get("me/").is_success
    form = member.browser.get("/password/")
    assert parse(form).select_one("[name=end_access]").has_attr("checked")
    assert "1 API token" in texts(form, "[data-field=end_access]")[0]

    with socket_of(member, "cookie") as elsewhere:
        member.browser.post("/password/", data={"current_password": PASSWORD, **twice(NEW), **box})
        assert close_code(elsewhere) == LOGGED_OUT
    assert member.api.get("me/").status_code == status


def test_deactivating_revoking_and_signing_out_close_sockets_at_once(admin, member):
    with socket_of(member) as by_token, socket_of(member, "cookie") as by_cookie:
        member.browser.post("/logout/")
        assert close_code(by_cookie) == LOGGED_OUT
        assert by_token.ping().wait(10)
        admin.api.delete(f"tokens/{ApiToken.objects.get(user=member.user).pk}/")
        assert close_code(by_token) == LOGGED_OUT
    del member.token
    with socket_of(member) as socket:
        ok(admin.api.patch(f"users/{member.user.pk}/", json={"is_active": False}))
        assert close_code(socket) == LOGGED_OUT


@pytest.fixture
def held_answer(lab):
    lab.agent()
    lab.model.will(Reply("Public, then private", hold=(hold := threading.Event())))
    yield
    hold.set()


ASKED = {"model": "helper", "messages": [{"role": "user", "content": "Hi"}]}


def test_a_revoked_token_loses_its_stream(held_answer, admin, member):
    with member.api.stream("POST", f"{member.server}/v1/chat/completions", json=ASKED | {"stream": True}) as stream:
        lines = stream.iter_lines()
        next(line for line in lines if "Public" in line)
        admin.api.delete(f"tokens/{ApiToken.objects.get(user=member.user).pk}/")

        with pytest.raises((httpx.RemoteProtocolError, httpx.ReadError)):
            assert next(line for line in lines if line) is None


CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "helper", "arguments": {"prompt": "Hi"}}}


@pytest.mark.parametrize(("path", "body"), [("/v1/chat/completions", ASKED), ("/mcp", CALL)])
def test_a_revoked_token_gets_no_answer_that_it_waited_for(held_answer, lab, admin, member, path, body):
    headers = {"Accept": "application/json, text/event-stream"}
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(member.api.post, member.server + path, json=body, headers=headers, timeout=10)
        eventually(lambda: lab.model.streams)
        admin.api.delete(f"tokens/{ApiToken.objects.get(user=member.user).pk}/")

        # A response that has begun can only be cut.
        with suppress(httpx.RemoteProtocolError, httpx.ReadError):
            assert waiting.result().status_code == 401


@pytest.mark.slow
def test_the_command_reaches_the_sockets_of_an_embedded_server():
    with Stack(workers=0) as stack, socket_of(stack.admin) as socket:
        assert "1 API token" in stack.primer("resetpassword", "admin")
        assert close_code(socket) == LOGGED_OUT


@pytest.mark.browser
def test_the_browser_that_changes_the_password_stays_signed_in(member, page):
    assert member.api.get("me/").is_success
    member.sign_in(page).goto("/password/")
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill(NEW)
    page.get_by_label("Confirm password").fill(NEW)
    page.keyboard.press("Enter")

    page.wait_for_url(f"{member.server}/")
    assert page.request.get("/api/v1/me/").ok
    assert member.api.get("me/").status_code == 401
