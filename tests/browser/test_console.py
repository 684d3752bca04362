import pytest
from playwright.sync_api import expect

from primer_site.console.setup import setup_link
from primer_site.core.models import User
from tests.support.people import PASSWORD

pytestmark = pytest.mark.browser


@pytest.fixture
def users_page(admin, page):
    admin.sign_in(page).goto("/users/")
    return page


def choose_password(page, again=PASSWORD):
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Confirm password").fill(again)
    page.keyboard.press("Enter")


def test_a_newcomer_creates_the_admin_and_signs_out(page):
    page.goto(setup_link())
    page.get_by_label("Username").fill("ada")
    choose_password(page)
    expect(page.get_by_role("link", name="New provider")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_dialog_focuses_its_first_field_then_its_error_and_closes_on_success(users_page):
    page = users_page
    page.get_by_role("link", name="New user").click()
    expect(page.get_by_label("Username")).to_be_focused()
    page.keyboard.type("grace")
    choose_password(page, again="something else")
    expect(page.get_by_role("alert")).to_have_text("The two passwords differ.")
    expect(page.get_by_label("Confirm password")).to_be_focused()
    choose_password(page)
    expect(page.locator(".toast")).to_have_text("User “grace” was created.")
    expect(page.get_by_role("link", name="grace", exact=True)).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_esc_keeps_a_draft_and_cancel_drops_it(users_page):
    page, opener = users_page, users_page.get_by_role("link", name="New user")
    opener.click()
    page.get_by_label("Username").fill("grace")
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
    opener.click()
    expect(page.get_by_label("Username")).to_have_value("grace")
    page.get_by_role("button", name="Cancel").click()
    opener.click()
    expect(page.get_by_label("Username")).to_have_value("")


def test_a_dialog_that_cannot_be_opened_says_why(admin, users_page):
    User.objects.update(role="member")
    users_page.get_by_role("link", name="New user").click()
    expect(users_page.get_by_role("dialog")).to_contain_text("This needs the admin role")


def test_a_save_that_cannot_be_sent_says_so_and_keeps_the_form(users_page):
    page = users_page
    page.get_by_role("link", name="New user").click()
    page.get_by_label("Username").fill("grace")
    page.context.set_offline(True)
    choose_password(page)
    expect(page.locator(".toast")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Username")).to_have_value("grace")


def test_searching_updates_the_rows_and_the_address(member, users_page, server):
    page = users_page
    page.keyboard.press("/")
    page.keyboard.type("mem")
    expect(page.locator("tbody td:first-child")).to_have_text(["member"])
    expect(page).to_have_url(f"{server}/users/?q=mem")
    page.get_by_label("Filter by role").select_option("admin")
    expect(page.get_by_role("heading", name="No matches")).to_be_visible()


def test_a_filter_chosen_while_the_scripts_load_is_applied(admin, member, page):
    held = []
    page.route("**/htmx*.js", lambda route: held.append(route))
    admin.sign_in(page).goto("/users/", wait_until="commit")
    page.get_by_label("Filter by role").select_option("member")
    held[0].continue_()
    expect(page.locator("tbody td:first-child")).to_have_text(["member"])


def test_a_new_token_can_be_copied(member, page, nobody):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    member.sign_in(page).goto("/tokens/")
    page.get_by_role("link", name="New token").click()
    page.get_by_label("Name").fill("nightly")
    page.keyboard.press("Enter")
    page.locator("#new-token").get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    token = page.evaluate("navigator.clipboard.readText()")
    assert nobody.get("/api/v1/me/", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Revoke nightly")).to_be_visible()


def test_on_a_phone_the_nav_folds_and_no_page_scrolls_sideways(users_page):
    page = users_page
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_role("link", name="Audit log")).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    expect(page.get_by_role("link", name="Audit log")).to_be_visible()
    for path in ["/", "/users/", "/users/new/", "/tokens/", "/audit/"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_chosen_theme_and_the_navs_folds_outlast_a_reload(users_page):
    nav = users_page.get_by_role("navigation", name="Main")
    users_page.get_by_role("button", name="Switch between light and dark").click()
    for section in ("Build", "Manage", "Account"):
        nav.get_by_text(section, exact=True).press("Enter")
    users_page.reload()
    expect(users_page.locator("html")).to_have_css("color-scheme", "dark")
    # This page is under Manage.
    expect(nav.locator("details[open] > summary")).to_have_text(["Manage", "Account"])


def test_a_long_choice_in_a_filter_does_not_widen_a_phones_page(users_page, lab, make_person):
    lab.chat(make_person("someone-with-a-long-name" * 3, "operator")).say("Hello")
    users_page.set_viewport_size({"width": 360, "height": 700})
    users_page.goto("/usage/")
    expect(users_page.get_by_role("option", name="someone-with")).to_be_attached()
    assert users_page.evaluate("document.documentElement.scrollWidth") == 360
