"""The list alone. None of these hosts is contacted."""

from tests.console.pages import texts


def test_a_host_is_kept_in_one_spelling(admin):
    spellings = {" Wiki.Test. ": "wiki.test", "bücher.test:80": "xn--bcher-kva.test:80", "[FD00:0::1]": "[fd00::1]"}
    for typed, kept in spellings.items():
        assert admin.create("allowed-hosts/", host=typed)["host"] == kept
    assert admin.api.post("allowed-hosts/", json={"host": "WIKI.test"}).status_code == 400


def test_anything_but_a_host_is_refused(admin):
    for typed in ("", "http://wiki.test", "wiki.test/page", "*.test", "me@wiki.test", "wiki.test:99999", "a b", ":80"):
        response = admin.api.post("allowed-hosts/", json={"host": typed})
        assert (response.status_code, response.json()["errors"][0]["attr"]) == (400, "host"), typed


def test_only_admins_see_or_change_the_list(operator):
    assert operator.api.get("allowed-hosts/").status_code == 403
    assert operator.api.post("allowed-hosts/", json={"host": "wiki.test"}).status_code == 403
    for page in ("", "_new/", "any/edit/", "any/delete/"):
        assert operator.browser.get(f"/allowed-hosts/{page}").status_code == 403


def test_the_console_and_django_admin_edit_the_same_list(admin):
    admin.browser.post("/allowed-hosts/_new/", data={"host": "One.test"})
    admin.browser.post("/admin/web/allowedhost/add/", data={"host": "Two.test"})
    one, two = (row["id"] for row in admin.api.get("allowed-hosts/").json()["results"])
    assert "Enter a host name" in admin.browser.post(f"/allowed-hosts/{one}/edit/", data={"host": "a/b"}).text
    admin.browser.post(f"/allowed-hosts/{one}/edit/", data={"host": "one.test:81"})
    assert texts(admin.browser.get("/allowed-hosts/"), "td.mono") == ["one.test:81", "two.test"]
    admin.browser.post(f"/allowed-hosts/{two}/delete/")
    assert texts(admin.browser.get("/allowed-hosts/"), "td.mono") == ["one.test:81"]
