import time

import pytest
from django.db import connection

from tests.support.lab import ok
from tests.support.mcp.vault import Vault
from tests.support.waiting import eventually
from tests.toolsets.calling import call, start_call
from toolsets.contract import Result
from toolsets.models import OAuthRecord

either_transport = pytest.mark.parametrize("vault", ["mcp_http", "mcp_sse"], indirect=True)


@pytest.fixture
def vault(admin, request):
    with Vault(getattr(request, "param", "mcp_http")) as vault:
        assert "choose Connect" in admin.create("toolsets/", id="vault", kind=vault.kind, url=vault.url)["problem"]
        yield vault


def way_back(admin, nobody):
    """Where the authorization server sends the browser."""
    return nobody.get(ok(admin.api.post("toolsets/vault/connect/"))["url"]).headers["Location"]


def connect(admin, nobody):
    back = way_back(admin, nobody)
    assert admin.browser.get(back).headers["Location"] == "/toolsets/vault/"
    eventually(lambda: ok(admin.api.get("toolsets/vault/"))["status"] == "ok")
    return back


@either_transport
def test_a_connected_server_gets_its_token_which_is_encrypted_and_hidden(vault, admin, nobody):
    connect(admin, nobody)
    assert call("vault__unlock") == Result("Opened with [hidden]")
    assert vault.opened == list(vault.access)
    with connection.cursor() as cursor:
        cursor.execute("SELECT value FROM toolsets_oauthrecord")
        stored = str(cursor.fetchall())
    record = OAuthRecord.objects.get(kind="tokens")
    pages = ("/toolsets/vault/", "/api/v1/toolsets/", f"/admin/toolsets/oauthrecord/{record.pk}/change/")
    shown = "".join(admin.browser.get(page).raise_for_status().text for page in pages)
    for secret in [*vault.access, *vault.refresh]:
        assert secret in record.value
        assert secret not in stored + shown


@either_transport
def test_a_refused_token_is_refreshed_once_for_calls_made_together_and_each_runs_once(vault, admin, nobody):
    connect(admin, nobody)
    vault.access.clear()
    results = [each.result(30) for each in [start_call("vault__unlock", {}) for _ in range(4)]]
    assert results == [Result("Opened with [hidden]")] * 4
    assert (vault.refreshes, vault.opened) == (1, list(vault.access) * 4)


def test_a_token_is_refreshed_when_it_expires(vault, admin, nobody):
    vault.lifetime = 1
    back = way_back(admin, nobody)
    admin.browser.get(back)
    first, vault.lifetime = next(iter(vault.access)), 3600
    time.sleep(1)
    eventually(lambda: ok(admin.api.get("toolsets/vault/"))["status"] == "ok")
    assert not call("vault__unlock").is_error
    assert vault.opened != [first]


@either_transport
def test_when_the_refresh_is_refused_too_the_call_fails_unsent_until_it_is_connected_again(vault, admin, nobody):
    connect(admin, nobody)
    vault.access.clear()
    vault.refresh.clear()
    result = call("vault__unlock")
    assert (result.is_error, vault.opened) == (True, [])
    assert "was not made" in result.text
    eventually(lambda: "Connect again" in ok(admin.api.get("toolsets/vault/"))["problem"])
    connect(admin, nobody)
    assert not call("vault__unlock").is_error


def test_disconnecting_revokes_the_tokens_and_the_old_link_does_not_connect(vault, admin, nobody):
    back = connect(admin, nobody)
    assert ok(admin.api.post("toolsets/vault/disconnect/"))["connected_by"] == ""
    assert (vault.access, vault.refresh) == ({}, {})
    assert call("vault__unlock").is_error
    assert admin.browser.get(back).status_code == 400


def test_another_url_gets_no_token(vault, admin, nobody, shop):
    connect(admin, nobody)
    assert ok(admin.api.patch("toolsets/vault/", json={"timeout_seconds": 9}))["connected_by"] == "admin"
    assert ok(admin.api.patch("toolsets/vault/", json={"url": shop.url}))["connected_by"] == ""
    assert not OAuthRecord.objects.exists()
    assert admin.api.post("toolsets/vault/connect/").status_code == 409


def test_only_the_admin_who_began_can_finish_and_a_refusal_is_shown(vault, admin, operator, make_person, nobody):
    assert operator.api.post("toolsets/vault/connect/").status_code == 403
    back = way_back(admin, nobody)
    assert make_person("other", "admin").browser.get(back).status_code == 400
    assert admin.browser.get(back.replace("state=", "state=x")).status_code == 400
    vault.denies = True
    declined = admin.browser.get(way_back(admin, nobody)).text
    assert "Access was not granted" in declined and "access_denied" in declined
    assert (vault.access, ok(admin.api.get("toolsets/vault/"))["connected_by"]) == ({}, "")
