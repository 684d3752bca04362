import pytest

from primer_site.core.models import AuditEntry, User
from tests.console.pages import submit, texts, twice
from tests.support.people import PASSWORD

NEW_PASSWORD = "a longer and newer one"


def sign_in(client, username, password=PASSWORD, at="/login/"):
    return submit(client, at, username=username, password=password)


def test_signing_in_leads_back_to_the_page_and_signing_out_ends_it(member, nobody):
    assert sign_in(nobody, " member ", at="/login/?next=/tokens/").headers["Location"] == "/tokens/"
    assert nobody.get("/tokens/").status_code == 200
    nobody.post("/logout/", headers={"X-CSRFToken": nobody.cookies["csrftoken"]})
    assert nobody.get("/tokens/").status_code == 302


def test_the_login_never_leads_to_another_site(member, nobody):
    assert sign_in(nobody, "member", at="/login/?next=//example.test/").headers["Location"] == "/"


@pytest.mark.parametrize("at", ["/login/", "/admin/login/"])
def test_five_wrong_passwords_lock_out_that_user_only(admin, member, nobody, at):
    assert [sign_in(nobody, "admin" + " " * n, "wrong", at).status_code for n in range(5)] == [200] * 4 + [429]
    refused = sign_in(nobody, "admin")
    assert refused.status_code == 429
    assert "Try again in 15 min" in refused.text
    assert sign_in(nobody, "member").status_code == 302


def test_a_reset_lifts_the_lockout_and_ends_old_logins(admin, member, nobody):
    assert member.browser.get("/").status_code == 200
    for _ in range(5):
        sign_in(nobody, "member", "wrong")
    admin.browser.post(f"/users/{member.user.pk}/password/", data=twice(NEW_PASSWORD))
    assert sign_in(nobody, "member", NEW_PASSWORD).status_code == 302
    assert member.browser.get("/").status_code == 302
    assert admin.browser.get("/").status_code == 200


def test_changing_a_password_needs_the_current_one(member):
    response = member.browser.post("/password/", data={"current_password": "wrong", **twice(NEW_PASSWORD)})
    assert texts(response, ".field-error") == ["That is not your current password."]
    assert User.objects.get().check_password(PASSWORD)


def test_changing_a_password_keeps_this_login_and_is_audited(member, nobody):
    sign_in(nobody, "member")
    assert submit(nobody, "/password/", current_password=PASSWORD, **twice(NEW_PASSWORD)).status_code == 302
    assert nobody.get("/").status_code == 200
    assert User.objects.get().check_password(NEW_PASSWORD)
    assert AuditEntry.objects.get().changes == {"password": ["(secret)", "(secret)"]}


def test_django_admin_changes_passwords_through_the_console(admin):
    assert admin.browser.get("/admin/password_change/").headers["Location"] == "/password/"
