import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def upload(page, name, content):
    page.get_by_role("link", name="Upload").click()
    page.get_by_role("dialog").get_by_label("Files").set_input_files({"name": name, "mimeType": "", "buffer": content})
    page.get_by_role("button", name="Upload").click()


def test_a_new_user_creates_a_workspace_and_works_with_a_file(page, member):
    member.sign_in(page).goto("/workspaces/")
    page.get_by_role("link", name="New workspace").click()
    page.get_by_role("button", name="Create").click()
    upload(page, "page.html", b"<h1>Hello</h1>")
    page.get_by_role("link", name="page.html", exact=True).click()
    expect(page.locator("pre")).to_have_text("<h1>Hello</h1>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == b"<h1>Hello</h1>"
    page.get_by_role("link", name="History").click()
    expect(page.locator("ins")).to_have_text("<h1>Hello</h1>")


def test_an_embedded_browser_never_leaves_its_page(page, member, workspace, tools, server):
    tools.ok("write", path="src/a.txt", content="a")
    member.sign_in(page).goto(f"/workspaces/{workspace.id}/changes/")
    page.evaluate("url => htmx.ajax('GET', url, '#main')", workspace.get_absolute_url())
    page.get_by_role("link", name="src", exact=True).click()
    page.get_by_role("link", name="Delete a.txt").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("This folder is empty")).to_be_visible()
    upload(page, "b.txt", b"b")
    page.get_by_role("link", name="b.txt", exact=True).click()
    expect(page.locator("pre")).to_have_text("b")
    assert page.url == f"{server}/workspaces/{workspace.id}/changes/"
