import pytest

from primer_site.core.models import ApiToken, AuditEntry
from tests.console.pages import texts


def whoever(client, token):
    return client.get("/api/v1/me/", headers={"Authorization": f"Bearer {token}"}).json().get("username")


def test_a_token_is_shown_once_and_stored_as_a_hash(member, nobody):
    response = member.browser.post("/tokens/new/", data={"name": "nightly"})
    [token] = texts(response, "#new-token pre")
    assert whoever(nobody, token) == "member"
    assert "no-store" in response.headers["Cache-Control"]
    assert token not in member.browser.get("/tokens/").text + str(
        [*ApiToken.objects.values(), *AuditEntry.objects.values()]
    )


def test_the_api_gives_a_token_only_on_creation(member, nobody):
    made = member.create("tokens/", name="nightly")
    assert whoever(nobody, made.pop("token")) == "member"
    read = member.api.get(f"tokens/{made['id']}/").json()
    assert read["last_used_at"] and read | {"last_used_at": None} == made


@pytest.mark.parametrize("name", [" ", "x" * 101])
def test_a_token_needs_a_short_name(member, name):
    assert member.api.post("tokens/", json={"name": name}).json()["errors"][0]["attr"] == "name"
    assert texts(member.browser.post("/tokens/new/", data={"name": name}), "#id_name_error")


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/tokens/{}/revoke/"), ("DELETE", "/api/v1/tokens/{}/"), ("POST", "/admin/core/apitoken/{}/delete/")],
)
def test_an_admin_revokes_anyones_token_and_an_operator_does_not(admin, operator, member, nobody, method, path):
    made = member.create("tokens/", name="nightly")
    operator.browser.request(method, path.format(made["id"]), data={"post": "yes"})
    assert whoever(nobody, made["token"]) == "member"
    admin.browser.request(method, path.format(made["id"]), data={"post": "yes"})
    assert whoever(nobody, made["token"]) is None
    assert AuditEntry.objects.get(action="delete").actor == "admin"


def test_a_user_sees_only_their_own_tokens(member, operator):
    member.create("tokens/", name="nightly")
    assert texts(operator.browser.get("/tokens/"), ".main .empty h2") == ["No tokens yet"]
    assert [token["user"] for token in operator.api.get("tokens/").json()["results"]] == ["operator"]


@pytest.mark.parametrize("path", ["/api/v1/me/", "/v1/models", "/mcp", "/metrics"])
def test_a_token_that_is_not_ascii_is_a_401(nobody, path):
    assert nobody.get(path, headers={"Authorization": b"Bearer caf\xe9"}).status_code == 401
