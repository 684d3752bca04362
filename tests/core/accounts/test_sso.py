import pytest

from primer_site.console.setup import setup_link
from primer_site.core.models import User
from tests.support.identity import new_key
from tests.support.stack import free_port

pytestmark = pytest.mark.usefixtures("provider")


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


@pytest.mark.parametrize(
    ("proof", "taken"),
    [
        ({"email_verified": True}, True),
        ({"email_verified": "true"}, True),
        ({"xms_edov": True}, True),
        ({"xms_edov": "1"}, True),
        ({"xms_edov": False}, False),
        ({"xms_edov": True, "email_verified": False}, False),
        ({}, False),
    ],
)
def test_an_address_is_taken_when_the_provider_vouches_for_it(sign_in, proof, taken):
    sign_in("1", groups=["primer-members"], email="sam@example.com", **proof)
    assert User.objects.get().email == ("sam@example.com" if taken else "")


def test_a_later_sign_in_fills_a_missing_address_and_replaces_none(sign_in, caplog):
    sign_in("1", groups=["primer-members"], email="sam@example.com", tid="tenant")
    assert "xms_edov" in caplog.text
    for address in ("sam@example.com", "other@example.com"):
        sign_in("1", groups=["primer-members"], email=address, xms_edov=True)
        assert User.objects.get().email == "sam@example.com"


def test_the_userinfo_vouches_only_for_its_own_address(sign_in, provider):
    provider.userinfo = {"groups": ["primer-members"], "email": "sam@example.com", "email_verified": True}
    sign_in("1", email="boss@example.com")
    assert User.objects.get().email == "sam@example.com"


OVERAGES = [
    {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "unused"}}},
    {"hasgroups": True},
]


@pytest.mark.parametrize("overage", OVERAGES)
@pytest.mark.parametrize("anyone", [{}, {"*": "member"}])
def test_too_many_groups_demote_nobody_and_the_page_says_what_to_set(sign_in, nobody, settings, overage, anyone):
    settings.PRIMER_OIDC_ROLES = settings.PRIMER_OIDC_ROLES | anyone
    sign_in("1", groups=["primer-admins"])

    assert sign_in("1", **overage).status_code == 302
    assert User.objects.get().role == "admin"
    assert "Groups assigned to the application" in nobody.get("/").text


def test_too_many_groups_let_in_nobody_who_is_new_or_was_refused(sign_in):
    sign_in("1", groups=["primer-members"])
    sign_in("1", groups=[])
    for subject in ("1", "2"):
        refused = sign_in(subject, **OVERAGES[0])
        assert refused.status_code == 403
        assert "PRIMER_OIDC_ROLE_CLAIM" in refused.text


def test_groups_follow_the_claim_and_those_made_by_hand_stay(sign_in, admin):
    admin.create("groups/", id="finance", sso_value="FIN")
    sign_in("1", preferred_username="sam", groups=["primer-members", "FIN"])
    admin.create("groups/", id="pilots", members=["sam"])
    assert User.objects.get(username="sam").group_ids == ["finance", "pilots"]
    sign_in("1", groups=["primer-members"])
    assert User.objects.get(username="sam").group_ids == ["pilots"]
