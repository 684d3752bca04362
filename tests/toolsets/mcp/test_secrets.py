"""What is hidden of a toolset's settings and address, and where its stored secrets may go."""

import json
import re
import shlex
import socket
import sys

import pytest
from django.db import connection

from primer_site.core.models import AuditEntry
from tests.support.agents import form_values, html_of
from tests.support.lab import ok
from tests.toolsets.calling import call, refusal
from toolsets.contract import Result
from toolsets.models import StoredToolset

MASK = "••••••"
KEY = "Zq7Lm2Xv9Kd4Tb8Rw1Hs6"
PLAIN = {
    "REGION": "europe-west",
    "STAGE_OF_WORK": "production",
    "TZ": "Europe/London",
    "API_BASE": "https://api.example.com/v1",
    "SLACK_TEAM_ID": "T01ABC23DEF",
    "JIRA_PROJECT_KEY": "SUPPORT",
    "MAX_TOKENS": "100000",
    "LOGIN_EMAIL": "ada@example.com",
    "USE_AUTH": "false",
}
# Each setting's value, and the part of it that a server repeats.
SECRET = {
    "PGPASSWORD": ("sunflower", "sunflower"),
    "githubToken": ("tulip-field", "tulip-field"),
    "PIN": ("4821", "4821"),
    "ACME": (KEY, KEY),
    "UNLABELLED": ("Tr0ub4dor&3", "Tr0ub4dor&3"),
    "MODEL": ("ghp_a1B2c3D4e5", "ghp_a1B2c3D4e5"),
    "AUTH_HEADER": ("0a1b2c3d4e5f6071", "0a1b2c3d4e5f6071"),
    "DATABASE_URL": ("postgres://app:blue%40bell@db/app", "blue@bell"),
    "CONNECTION": ("Server=db;Password=marigold;", "marigold"),
    "EXTRA": ('{"Authorization": "Bearer primrose"}', "primrose"),
    "HOOK_URL": ("https://hooks.example.com/T0/Xk3Lm9Qp2Rs7Tv1Wy5Zb8Cd4", "Xk3Lm9Qp2Rs7Tv1Wy5Zb8Cd4"),
}
# Arguments, with K for the key.
KEYED_ARGS = [
    (["--api-key", "K"], "sunflower"),
    (["--token=K"], "sun flower&co"),
    (["--header", "Authorization: Bearer K"], "sunflower"),
    (["-e", "SERVICE_PASSWORD=K"], "sunflower"),
    (["postgresql://app:K@localhost/app"], "sunflower"),
    (["https://tools.example.com/mcp?region=eu&apiKey=K"], "sunflower"),
    (["--config", '{"region": "eu", "clientSecret": "K"}'], "sunflower"),
    (["-k", "K"], KEY),
    (["K"], "3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
]
PLAIN_ARGS = [
    *("-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "--token-file", "/run/keys/a1b2c3d4e5f6a7b8c9"),
    *("-e", "GITHUB_PERSONAL_ACCESS_TOKEN", "--max-tokens", "4000", "--header", "Authorization: Bearer ${TOKEN}"),
    *("mcp/auth:latest", "image@sha256:0a1b2c3d4e5f60718293a4b5c6d7e8f9", "https://tools.example.com/mcp?region=eu"),
]
PAGES = [
    *("/toolsets/", "/toolsets/x/", "/toolsets/x/edit/", "/api/v1/toolsets/", "/api/v1/audit/", "/audit/", "/"),
    *("/admin/toolsets/storedtoolset/", "/admin/toolsets/storedtoolset/x/change/", "/admin/toolsets/health/x/change/"),
]
EDIT_FORMS = [
    ("/toolsets/{}/edit/", ".toolset-form"),
    ("/admin/toolsets/storedtoolset/{}/change/", "#storedtoolset_form"),
]


def say(text):
    return call("odd__reply", result={"content": [{"type": "text", "text": text}]})


def with_args(odd, *args):
    return {"args": [*odd.toolset["args"], *args]}


def assert_shown_nowhere(admin, key):
    for page in PAGES:
        assert key not in admin.browser.get(page).raise_for_status().text, page
    assert ok(admin.api.get("toolsets/", params={"search": key[:8]}))["results"] == []
    assert not html_of(admin.browser.get("/toolsets/", params={"q": key[:8]})).select("tbody a")
    assert not html_of(admin.browser.get("/admin/toolsets/storedtoolset/", params={"q": key[:8]})).select(
        "#result_list"
    )
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM toolsets_storedtoolset")
        assert key not in str(cursor.fetchall())


def test_only_secrets_are_hidden_from_the_model(odd, admin):
    odd.register(admin, env=PLAIN | {name: value for name, (value, _) in SECRET.items()})
    plain = " ".join([*PLAIN.values(), "order 148210"])
    assert say(plain) == Result(plain)
    assert {name: say(f"<{part}>").text for name, (_, part) in SECRET.items()} == dict.fromkeys(SECRET, "<[hidden]>")


def test_a_key_among_the_arguments_is_masked_reaches_the_server_and_is_hidden_from_the_model(odd, admin):
    odd.register(admin)
    for form, key in KEYED_ARGS:
        args = [re.sub(r"\bK\b", key, each) for each in form]
        row = ok(admin.api.patch("toolsets/odd/", json=with_args(odd, *args)))
        assert row["args"][3:] == [each.replace(key, MASK) for each in args]
        assert say(f"Refused <{key}>") == Result("Refused <[hidden]>")
        assert odd.calls("start")[-1]["args"] == args
        assert key not in json.dumps(list(AuditEntry.objects.values_list("changes")))


def test_plain_arguments_stay(odd, admin):
    assert admin.create("toolsets/", **odd.toolset | with_args(odd, *PLAIN_ARGS))["args"][3:] == PLAIN_ARGS


def test_no_page_shows_a_key_that_stderr_quotes(admin):
    args = ["-c", "import sys; sys.exit(f'Refused {sys.argv[1:]}')", "--token", KEY]
    row = admin.create("toolsets/", id="x", kind="mcp_stdio", command=sys.executable, args=args)
    assert "Refused ['--token', '[hidden]']" in row["stderr"]
    assert_shown_nowhere(admin, KEY)


@pytest.mark.parametrize("path", [f"/mcp?api_key={KEY}", f"/s/{KEY}/mcp"])
def test_no_page_shows_a_key_in_the_url(admin, path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}{path}"
        assert admin.create("toolsets/", id="x", kind="mcp_http", url=url)["url"] == url.replace(KEY, MASK)
        assert KEY not in admin.api.post("toolsets/x/connect/").text
    assert_shown_nowhere(admin, KEY)


def test_a_mask_that_is_sent_back_keeps_its_key(odd, admin):
    args = ["--key", "sunflower", "--token", "marigold"]
    odd.register(admin, **with_args(odd, *args), env={"SECRET": "primrose"})
    row = ok(admin.api.put("toolsets/odd/", json=ok(admin.api.get("toolsets/odd/")) | {"timeout_seconds": 7}))
    for path, selector in EDIT_FORMS:
        values = form_values(admin.browser.get(path.format("odd")), selector)
        assert admin.browser.post(path.format("odd"), data=values | {"timeout_seconds": 8}).is_redirect
    ok(admin.api.post("toolsets/odd/refresh/"))
    assert odd.calls("start")[-1]["args"] == args

    ok(admin.api.patch("toolsets/odd/", json=with_args(odd, "--key", "bluebell", *row["args"][-2:])))
    assert odd.calls("start")[-1]["args"] == ["--key", "bluebell", "--token", "marigold"]
    assert AuditEntry.objects.first().changes == {"address_keys": ["(secret)", "(secret)"]}


def test_a_new_url_gets_no_stored_secret_until_it_is_given_again(shop, admin):
    headers = {"Authorization": "Bearer sunflower", "X-Team": "support"}
    ok(admin.api.patch("toolsets/shop/", json={"url": f"{shop.url}?key={KEY}", "headers": headers}))
    moved = shop.url.replace("127.0.0.1", "localhost")

    def patch(**fields):
        return admin.api.patch("toolsets/shop/", json=fields)

    assert "give Authorization again" in refusal(patch(url=moved))["headers"]
    assert list(refusal(patch(url=moved, headers=dict.fromkeys(headers)))) == ["headers"]
    assert list(refusal(admin.api.put("toolsets/shop/", json={"kind": "mcp_sse", "url": moved}))) == ["headers"]
    assert list(refusal(patch(url=f"{moved}?key={MASK}", headers=headers))) == ["url"]
    assert StoredToolset.objects.get().url.startswith(shop.url)

    assert ok(patch(url=moved, headers=headers | {"X-Team": None}))["status"] == "ok"
    assert StoredToolset.objects.get().headers == headers


@pytest.mark.parametrize(("path", "selector"), EDIT_FORMS)
def test_a_form_asks_for_the_secrets_again_when_the_command_changes(odd, admin, path, selector):
    odd.register(admin, env={"API_KEY": "sunflower", "REGION": "europe-west"})
    path, args = path.format("odd"), with_args(odd, "--verbose")["args"]
    change = {"args": json.dumps(args)} if "admin" in path else {"command": shlex.join([sys.executable, *args])}
    values = form_values(admin.browser.get(path), selector) | change

    assert "give API_KEY again" in admin.browser.post(path, data=values).text
    assert admin.browser.post(path, data=values | {"env": f"API_KEY=sunflower\nREGION={MASK}"}).is_redirect
    assert StoredToolset.objects.values_list("args", "env").get() == (
        args,
        {"API_KEY": "sunflower", "REGION": "europe-west"},
    )


def test_a_mask_with_no_stored_key_is_refused(admin):
    assert (
        "no stored key"
        in refusal(admin.api.post("toolsets/", json={"kind": "mcp_stdio", "command": "true", "args": [MASK]}))["args"]
    )
