import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, play

pytestmark = pytest.mark.browser


def test_a_budget_is_set_reached_and_raised_and_its_use_is_charted(page, lab, admin):
    admin.sign_in(page).goto("/prices/")
    chat, dialog = lab.chat(admin), page.get_by_role("dialog")
    page.get_by_role("link", name="Set price").click()
    dialog.get_by_label("Input", exact=True).fill("0")
    dialog.get_by_label("Output").fill("2")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("set here")).to_be_visible()

    page.get_by_role("link", name="Budgets").click()
    page.get_by_role("link", name="New budget").click()
    dialog.get_by_label("Cost limit").fill("1.5")
    dialog.get_by_role("button", name="Create").click()
    expect(page.get_by_text("No run has drawn on it")).to_be_visible()

    chat.say(play(call("bank__pay", amount=1) | {"output_tokens": 1_000_000}, "All paid."))
    page.goto(f"/chats/{chat.id}/")
    expect(page.get_by_text("This run has used $2.00 of $1.50")).to_be_visible()
    page.get_by_label("US dollars to add").fill("0.25")
    page.get_by_role("button", name="Add and go on").click()
    expect(page.get_by_text("All paid.", exact=True).filter(visible=True)).to_be_visible()
    assert lab.bank.ran == [("pay", 1)]

    page.get_by_role("navigation", name="Main").get_by_text("Manage").click()
    page.get_by_role("link", name="Usage").click()
    page.get_by_label("Group by").select_option("model")
    expect(page.get_by_role("row", name="lab/fake")).to_contain_text("$2.00")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert ",2.00000200," in download.value.path().read_text()
