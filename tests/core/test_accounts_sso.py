import pytest

from primer_site.console.setup import setup_link
from primer_site.core.models import User
from tests.support.identity import CLIENT_ID, CLIENT_SECRET, IdentityProvider, new_key
from tests.support.stack import free_port


@pytest.fixture(autouse=True)
def provider(settings):
    with IdentityProvider() as provider:
        settings.PRIMER_OIDC_ISSUER = provider.issuer
        settings.PRIMER_OIDC_CLIENT_ID, settings.PRIMER_OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        yield provider
        provider.shutdown()


@pytest.fixture
def sign_in(nobody, provider):
    def as_subject(subject, next_page="/chats/", **claims):
        nobody.cookies.clear()
        provider.claims = {"sub": subject} | claims
        at_provider = nobody.get(nobody.get("/login/sso/", params={"next": next_page}).headers["Location"])
        return nobody.get(at_provider.headers["Location"])

    return as_subject


def test_the_role_follows_the_claim_at_each_sign_in(sign_in, nobody):
    assert "single sign-on" in nobody.get("/login/").text
    response = sign_in("1", preferred_username="sam", groups=["primer-members", "primer-operators", "other"])
    assert response.headers["Location"] == "/chats/"
    assert nobody.get("/api/v1/me/").json().items() >= {"username": "sam", "role": "operator"}.items()

    sign_in("1", preferred_username="renamed", groups=["primer-members"])
    assert list(User.objects.values_list("username", "role")) == [("sam", "member")]


def test_a_nested_claim_can_give_the_role(sign_in, settings):
    settings.PRIMER_OIDC_ROLE_CLAIM, settings.PRIMER_OIDC_ROLES = "realm.roles", {"root": "admin", "*": "member"}
    sign_in("1", realm={"roles": ["root"]})
    sign_in("2")
    assert list(User.objects.values_list("username", "role")) == [("1", "admin"), ("2", "member")]


def test_a_name_never_opens_another_users_account(sign_in, admin, nobody):
    response = sign_in("1", "https://elsewhere.example/", preferred_username="Admin", groups=["primer-members"])
    assert response.headers["Location"] == "/"
    assert nobody.get("/api/v1/me/").json().items() >= {"username": "Admin-2", "role": "member"}.items()


def test_no_role_and_a_deactivated_user_are_refused(sign_in, nobody):
    assert "has no role" in sign_in("1", groups=["other"]).text
    assert not User.objects.exists()
    sign_in("1", groups=["primer-members"])
    User.objects.update(is_active=False)
    assert "deactivated" in sign_in("1", groups=["primer-members"]).text


def test_groups_that_only_the_userinfo_holds_count(sign_in, provider):
    provider.userinfo = {"groups": ["primer-operators"]}
    sign_in("1")
    assert User.objects.get().role == "operator"


@pytest.mark.parametrize("flaw", [{"nonce": "other"}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}])
def test_a_token_that_is_not_for_this_sign_in_is_refused(sign_in, flaw):
    assert sign_in("1", groups=["primer-admins"], **flaw).status_code == 400
    assert not User.objects.exists()


def test_a_wrong_signature_or_state_is_refused(sign_in, provider, nobody):
    provider.signing_key = new_key()
    assert sign_in("1", groups=["primer-admins"]).status_code == 400
    provider.signing_key = provider.key
    assert nobody.get("/login/sso/callback/?code=c&state=other").status_code == 400
    assert not User.objects.exists()


def test_a_provider_that_is_down_is_named(nobody, settings):
    settings.PRIMER_OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "cannot be reached" in nobody.get("/login/sso/").text


def test_someone_who_lost_their_groups_is_left_with_the_least_role(sign_in):
    sign_in("1", groups=["primer-admins"])
    assert sign_in("1", groups=[]).status_code == 403
    assert User.objects.get().role == "member"


def test_demoting_the_last_admin_does_not_reopen_the_first_setup_link(sign_in, nobody):
    link = setup_link()
    sign_in("1", groups=["primer-admins"])
    sign_in("1", groups=["primer-members"])
    assert nobody.get(link).status_code == 404
    assert nobody.get(setup_link()).status_code == 200
