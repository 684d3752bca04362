from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from primer_site.cli import accounts
from primer_site.core.accounts.users import active_admins
from primer_site.core.models import AuditEntry, User
from tests.console.pages import IN_DIALOG, parse, texts, twice
from tests.support.people import PASSWORD


def create(admin, way, username="grace", password=PASSWORD):
    fields = {"username": username, "role": "operator"}
    if way == "api":
        return admin.api.post("users/", json=fields | {"password": password})
    path = "/users/new/" if way == "console" else "/admin/core/user/add/"
    return admin.browser.post(path, data=fields | twice(password), follow_redirects=True)


def edit(admin, way, user, role, is_active):
    if way == "api":
        return admin.api.patch(f"users/{user.pk}/", json={"role": role, "is_active": is_active})
    path = f"/users/{user.pk}/edit/" if way == "console" else f"/admin/core/user/{user.pk}/change/"
    return admin.browser.post(path, data={"role": role, "is_active": "on" * is_active}, follow_redirects=True)


def audited():
    return list(AuditEntry.objects.filter(kind="user").values_list("actor", "action", "object_id", "changes"))


every_way = pytest.mark.parametrize("way", ["console", "api", "django admin"])


@every_way
def test_an_admin_creates_a_user(admin, way):
    response = create(admin, way)
    assert response.is_success
    assert PASSWORD not in response.text
    assert User.objects.get(username="grace", role="operator").check_password(PASSWORD)
    assert audited() == [("admin", "create", "grace", {"role": [None, "operator"]})]


@every_way
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"username": "ADMIN"}, "already exists"),
        ({"username": "two words"}, "valid username"),
        ({"password": "short"}, "too short"),
        ({"password": "x" * 1001}, "at most 1000"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(admin, way, fields, cause):
    assert cause in create(admin, way, **fields).text
    assert User.objects.count() == 1


@every_way
def test_a_deactivated_user_loses_login_and_token_at_once(admin, member, way):
    assert member.api.get("me/").status_code == member.browser.get("/").status_code == 200
    edit(admin, way, member.user, "member", is_active=False)
    assert (member.api.get("me/").status_code, member.browser.get("/").status_code) == (401, 302)
    assert audited() == [("admin", "update", "member", {"is_active": [True, False]})]


@every_way
def test_the_admin_role_opens_django_admin(admin, member, way):
    assert member.browser.get("/admin/").status_code == 302
    edit(admin, way, member.user, "admin", is_active=True)
    assert member.browser.get("/admin/").status_code == 200


@every_way
@pytest.mark.parametrize(("role", "is_active"), [("operator", True), ("admin", False)])
def test_the_last_admin_stays(admin, way, role, is_active):
    assert "is the last admin" in edit(admin, way, admin.user, role, is_active).text
    assert active_admins().count() == 1


def test_two_admins_who_step_down_at_once_leave_one(admin, make_person):
    both = [(person.api, person.user.pk) for person in (admin, make_person("grace", "admin"))]
    with ThreadPoolExecutor(2) as threads:
        answers = threads.map(lambda own: own[0].patch(f"users/{own[1]}/", json={"role": "member"}), both)
        assert sorted(answer.status_code for answer in answers) == [200, 409]
    assert active_admins().count() == 1


def test_a_user_is_neither_renamed_nor_deleted(admin, member):
    renamed = admin.api.patch(f"users/{member.user.pk}/", json={"username": "other"})
    assert (renamed.status_code, renamed.json()["errors"][0]["attr"]) == (400, "username")
    assert admin.api.delete(f"users/{member.user.pk}/").status_code == 405
    assert admin.browser.get(f"/admin/core/user/{member.user.pk}/delete/").status_code == 403


def test_only_admins_manage_users_and_read_the_audit_log(operator):
    own = operator.user.pk
    for path in ["/users/new/", f"/users/{own}/edit/", f"/users/{own}/password/", "/audit/", "/api/v1/audit/"]:
        assert operator.browser.get(path).status_code == 403
    assert operator.api.patch(f"users/{own}/", json={"role": "admin"}).status_code == 403
    assert operator.api.patch("me/", json={"role": "admin"}).status_code == 405


def test_a_failed_save_keeps_what_was_typed_and_ties_the_error_to_its_field(admin):
    fields = {"username": "grace", "role": "admin", "password": PASSWORD, "password_again": "other"}
    form = parse(admin.browser.post("/users/new/", data=fields, headers=IN_DIALOG))
    assert form.select_one("[name=username]")["value"] == "grace"
    error_id = form.select_one("[aria-invalid]")["aria-describedby"]
    assert form.find(id=error_id).text == "The two passwords differ."


def test_the_audit_log_shows_and_filters_changes(admin, member):
    create(admin, "console")
    edit(admin, "console", member.user, "operator", is_active=True)
    page = admin.browser.get("/audit/?action=update&kind=user")
    assert texts(page, "tbody strong, del, ins") == ["member", "member", "operator"]
    entries = admin.api.get("audit/?kind=user&action=create").json()["results"]
    assert [entry["object_id"] for entry in entries] == ["grace"]


def test_the_audit_log_cannot_be_changed(admin):
    create(admin, "console")
    entry = AuditEntry.objects.get()
    assert admin.browser.get(f"/admin/core/auditentry/{entry.pk}/change/").status_code == 200
    assert admin.browser.post(f"/admin/core/auditentry/{entry.pk}/delete/", data={"post": "yes"}).status_code == 403
    assert admin.api.delete(f"audit/{entry.pk}/").status_code == 405


def test_the_command_refuses_a_name_that_differs_only_by_case(member, monkeypatch):
    monkeypatch.setattr(accounts, "prepare", lambda: None)
    result = CliRunner().invoke(accounts.createuser, ["Member"], env={"PRIMER_PASSWORD": "correct horse"})
    assert "already exists" in result.output
    assert User.objects.count() == 1


def test_the_audit_log_is_filtered_by_a_time_with_any_offset(admin):
    admin.create("tokens/", name="ci")

    def entries(**times):
        return admin.api.get("audit/", params=times)

    assert entries(at__gte="2000-01-01T00:00:00-18:15").json()["results"]
    assert not entries(at__lt="2000-01-01T00:00:00-18:15").json()["results"]
    assert entries(at__lt="0001-01-01T00:00:00+05:00").status_code == 400
