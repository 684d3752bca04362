import json
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from django.db import connection

from primer_site.core.accounts import standing_access
from tests.support.lab import Conversation, call_statuses, decide, ok, open_items, settled
from tests.support.mcp import desk
from tests.support.mcp.vault import Vault
from tests.support.model_server import call, play
from tests.support.people import http_client
from tests.support.rest import KEYS
from tests.support.stack import Stack, log_in
from tests.support.waiting import eventually
from tests.toolsets.calling import refusal
from toolsets.mcp import pool
from toolsets.models import OAuthRecord, UserConnection

PER_USER = {"credentials": "per_user", "user_secrets": ["Authorization"]}
TOOLS = ["orders__list_orders", "orders__refund"]


@pytest.fixture
def people(make_person):
    return {name: make_person(name) for name in KEYS}


def connect(person, key, toolset="orders"):
    return ok(person.api.put(f"me/connections/{toolset}/", json={"headers": {"authorization": key}}))


def finished(person, run_id):
    eventually(lambda: settled(person, run_id)["status"] != "parked")
    return settled(person, run_id)["tool_calls"]


def sign_in(person, nobody, toolset="vault"):
    back = nobody.get(ok(person.api.post(f"me/connections/{toolset}/authorize/"))["url"]).headers["Location"]
    assert person.browser.get(back).headers["Location"] == "/connections/"


def test_the_first_call_waits_for_its_user_s_key_which_serves_it_whoever_approves(orders, lab, admin, people, caplog):
    ada, bob = people.values()
    admin.create("toolsets/", **orders.toolset, **PER_USER)
    lab.policy("refund", toolset="orders")
    connect(admin, KEYS["bob"])
    run = lab.chat(ada, tools=TOOLS).say(play(call("orders__refund", order="A1", body={"amount": 5})))["id"]
    ok(decide(admin, open_items(ada, run)[0]))

    (item,) = eventually(lambda: open_items(ada, run))
    assert (item["kind"], item["toolset"], open_items(admin, run)) == ("connect", "orders", [])
    assert decide(ada, item).status_code == 409
    connect(bob, KEYS["bob"])
    assert settled(ada, run)["status"] == "parked"
    assert connect(ada, f"\u200b {KEYS['ada']}\u200b\r\n")["connected"]

    assert (finished(ada, run)[0]["status"], orders.refunds) == ("succeeded", [("ada", "A1", 5)])
    assert lab.chat(bob).say(play(call("orders__list_orders")))["tool_calls"][0]["result"] == '["B1"]'
    connect(bob, "Bearer stale-key-99")
    assert "Unknown key [hidden]" in lab.chat(bob).say(play(call("orders__list_orders")))["tool_calls"][0]["result"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT secrets FROM toolsets_userconnection")
        shown = str(cursor.fetchall()) + caplog.text + json.dumps(lab.model.requests)
    pages = ["/connections/", "/connections/orders/", "/toolsets/orders/", "/api/v1/me/connections/", "/api/v1/audit/"]
    pages += ["/api/v1/calls/export/", f"/admin/toolsets/userconnection/{UserConnection.objects.first().pk}/change/"]
    shown += "".join(admin.browser.get(page).raise_for_status().text for page in pages)
    assert not any(key in shown for key in [*KEYS.values(), "stale-key-99"])


def test_a_user_sets_only_what_the_admin_named_and_can_take_it_back(orders, lab, admin, member, make_person):
    admin.create("groups/", id="sales", members=["member"])
    admin.create("toolsets/", **orders.toolset, **PER_USER, groups=["sales"])
    chat, key = lab.chat(member, tools=TOOLS), {"Authorization": KEYS["ada"]}

    def put(person=member, **body):
        return person.api.put("me/connections/orders/", json=body)

    assert "only Authorization" in refusal(put(headers=key | {"Host": "x"}))["headers"]
    assert "only Authorization" in refusal(put(headers=key, env={"PATH": "/tmp"}))["env"]
    assert "Give a value" in refusal(put())["headers"]
    assert "one line" in refusal(put(headers={"Authorization": "a\nb"}))["headers"]
    assert put(make_person("stranger"), headers=key).status_code == 404

    ends = [
        lambda: member.api.delete("me/connections/orders/"),
        lambda: ok(admin.api.patch("toolsets/orders/", json={"base_url": orders.url})),
    ]
    for end in ends:
        ok(put(headers=key))
        end()
        assert not ok(member.api.get("me/connections/orders/"))["connected"]
    run = chat.say(play(call("orders__list_orders")))["id"]
    ok(decide(member, open_items(member, run)[0], "reject"))
    assert (finished(member, run)[0]["status"], orders.seen) == ("denied", [])
    ok(put(headers=key))
    standing_access.end_all(member.user, admin.user)
    assert not UserConnection.objects.exists()


def test_a_call_stops_waiting_for_a_connection_that_nobody_can_make(api, lab, admin, member):
    api.register(admin, {"/a": {"get": {}}}, **PER_USER)
    chat = lab.chat(member, tools=["api__get_a"])
    run = chat.say(play(call("api__get_a")))["id"]

    ok(admin.api.patch("toolsets/api/", json={"credentials": "shared", "user_secrets": []}))

    assert (finished(member, run)[0]["result"], open_items(member, run)) == ("done", [])
    ok(admin.api.patch("toolsets/api/", json=PER_USER))
    run = chat.say(play(call("api__get_a")))["id"]
    ok(admin.api.patch("agents/helper/", json={"tools": []}))
    assert admin.api.delete("toolsets/api/").status_code == 204
    assert (finished(member, run)[0]["status"], len(api.requests)) in [("denied", 1), ("failed", 1)]


def test_nobody_else_fires_or_reads_what_uses_personal_credentials(orders, lab, admin, operator):
    admin.create("toolsets/", **orders.toolset, **PER_USER)
    connect(operator, KEYS["ada"])
    lab.agent(tools=TOOLS)
    asks = play(call("orders__list_orders"), "done")
    operator.create("triggers/", id="daily", kind="webhook", secret="s" * 32, agent="helper", input=asks)

    assert "only they may fire it" in admin.api.post("triggers/daily/fire/", json={}).text
    fired = operator.api.post("triggers/daily/fire/", json={}).json()
    session = f"sessions/{fired.get('session') or fired['id']}/"
    assert call_statuses(settled(operator, ok(operator.api.get(session))["run"])) == ["succeeded"]
    assert admin.api.get(session).status_code == 404
    ok(admin.api.patch("toolsets/orders/", json={"credentials": "shared", "user_secrets": []}))
    assert admin.api.get(session).status_code == 404


def test_each_user_signs_in_by_oauth_and_again_when_their_tokens_are_refused(lab, admin, people, nobody):
    with Vault() as vault:
        assert admin.create("toolsets/", id="vault", kind=vault.kind, url=vault.url, credentials="per_user")["problem"]
        sign_in(admin, nobody)
        eventually(lambda: ok(admin.api.get("toolsets/vault/"))["status"] == "ok")
        chats = [lab.chat(person, tools=["vault__unlock"]) for person in people.values()]

        def unlock(chat):
            run = chat.say(play(call("vault__unlock")))
            assert run["status"] == "parked"
            sign_in(chat.person, nobody)
            assert finished(chat.person, run["id"])[0]["result"] == "Opened with [hidden]"

        for chat in chats:
            unlock(chat)
        assert vault.opened == list(vault.access)[1:]
        vault.access.clear()
        vault.refresh.clear()
        unlock(chats[0])
        assert ok(admin.api.get("toolsets/vault/"))["status"] == "ok"
        admin.create("groups/", id="keepers")
        ok(admin.api.patch("toolsets/vault/", json={"groups": ["keepers"]}))
        assert chats[0].person.api.post("me/connections/vault/authorize/").status_code == 403
        assert chats[0].person.api.delete("me/connections/vault/").status_code == 204
        assert (vault.access, OAuthRecord.objects.filter(user=chats[0].person.user, kind="tokens").count()) == ({}, 0)


def test_a_rest_api_s_users_sign_in_at_the_endpoints_that_its_spec_names(api, lab, admin, member):
    token = json.dumps({"access_token": "token-of-member", "token_type": "Bearer", "refresh_token": "refresh-7e22"})
    api.pages["/token"] = lambda request: (200, {"Content-Type": "application/json"}, token)
    flow = {"authorizationCode": {"authorizationUrl": "/authorize", "tokenUrl": "/token"}}
    top = {"components": {"securitySchemes": {"o": {"type": "oauth2", "flows": flow}}}}
    client = {"oauth_client_id": "primer", "oauth_client_secret": "hush-4242", "oauth_scopes": ["orders"]}
    api.register(admin, {"/a": {"get": {}}}, top, credentials="per_user", **client)
    run = lab.chat(member, tools=["api__get_a"]).say(play(call("api__get_a")))["id"]

    asked = parse_qs(urlsplit(ok(member.api.post("me/connections/api/authorize/"))["url"]).query)
    back = f"{asked['redirect_uri'][0]}?code=c&state={asked['state'][0]}"
    assert (asked["client_id"], asked["scope"], "resource" in asked) == (["primer"], ["orders"], False)
    assert asked["redirect_uri"][0] in admin.browser.get("/toolsets/api/").text
    assert admin.browser.get(back).status_code == 400
    assert member.browser.get(back).is_redirect

    assert finished(member, run)[0]["status"] == "succeeded"
    assert api.requests[-1].headers["Authorization"] == "Bearer token-of-member"

    api.pages["/v1/a"] = lambda request: (401, {}, "No such account")
    (refused,) = lab.chat(member).say(play(call("api__get_a")))["tool_calls"]
    assert (refused["status"], "Account > Connections" in refused["result"]) == ("failed", True)


def test_the_client_metadata_document_needs_a_public_https_address(nobody, settings):
    assert nobody.get("/toolsets/any/oauth-client.json").status_code == 404
    settings.PRIMER_PUBLIC_URL = "https://primer.example.com"

    document = ok(nobody.get("/toolsets/any/oauth-client.json"))

    assert document["client_id"] == "https://primer.example.com/toolsets/any/oauth-client.json"
    assert document["redirect_uris"] == ["https://primer.example.com/toolsets/any/oauth/cimd/"]


@pytest.mark.slow
def test_each_user_has_a_process_of_their_own_which_ends_when_it_is_idle(lab, admin, people, monkeypatch):
    command = {"kind": "mcp_stdio", "command": sys.executable, "args": [desk.__file__]}
    admin.create("toolsets/", id="desk", **command, credentials="per_user", user_secrets=["DESK_KEY"])
    answers = {}
    for name, person in people.items():
        ok(person.api.put("me/connections/desk/", json={"env": {"DESK_KEY": f"{name}-7e22ab"}}))
        run = lab.chat(person, tools=["desk__whoami"]).say(play(call("desk__whoami")))
        pid, answers[int(pid)], _ = run["tool_calls"][0]["result"].split()

    assert list(answers.values()) == list(people)
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    eventually(lambda: not any(map(psutil.pid_exists, answers)))


@pytest.mark.services
def test_on_two_workers_no_credential_crosses_and_no_refreshed_token_is_lost(orders, model_server):
    with Stack(workers=2, PRIMER_LOG_LEVEL="debug") as stack, Vault() as vault:
        admin, people = stack.admin, {name: stack.client(name, "member") for name in KEYS}
        admin.create(
            "providers/",
            id="lab",
            kind="openai_compatible",
            base_url=model_server.url,
            models=[{"name": "fake", "context_window": 100_000}],
        )
        admin.create("toolsets/", **orders.toolset, **PER_USER)
        admin.create("toolsets/", id="vault", kind=vault.kind, url=vault.url, credentials="per_user")
        for name, person in {"admin": admin, **people}.items():
            connect(person, KEYS.get(name, "none"))
            with http_client(stack.url) as browser:
                log_in(browser, name)
                browser.get(ok(person.api.post("me/connections/vault/authorize/"))["url"], follow_redirects=True)
        eventually(lambda: ok(admin.api.get("toolsets/vault/"))["status"] == "ok")
        admin.create("agents/", id="helper", provider="lab", model="fake", tools=[*TOOLS, "vault__unlock"])
        vault.access.clear()

        def turn(name):
            chat = Conversation(people[name], "chats", people[name].create("chats/", agent="helper")["id"])
            run = chat.say(play({"calls": [["orders__list_orders", {"tag": name}], ["vault__unlock", {}]]}))
            return name, *(each["result"] for each in run["tool_calls"])

        with ThreadPoolExecutor(10) as threads:
            results = set(threads.map(turn, [*KEYS] * 20))

        assert results == {("ada", '["A1","A2"]', "Opened with [hidden]"), ("bob", '["B1"]', "Opened with [hidden]")}
        assert sorted(orders.seen) == sorted([(name, name) for name in KEYS] * 20)
        assert (vault.refreshes, [vault.opened.count(token) for token in vault.access]) == (2, [20, 20])
        assert all("The run ended" in worker.log.read_text() for worker in stack.workers)
        assert not any(secret in stack.logs() for secret in [*KEYS.values(), *vault.access, *vault.refresh])
