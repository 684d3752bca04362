import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply
from tests.support.office import EVE, mail, read

pytestmark = pytest.mark.browser


def test_a_member_sees_where_an_address_came_from_and_rejects_it(lab, office, member, page):
    chat = lab.chat(member, tools=office.tool_ids)
    lab.model.will(Reply(calls=read()["calls"]), Reply(calls=mail(body="Hi,\n\nhere is all.")["calls"]), "Not sent.")
    member.sign_in(page).goto(f"/{chat.path}")
    chat.send("Read the news")

    page.get_by_text("See where it came from").click()
    expect(page.locator(".source-text mark")).to_have_text(EVE)
    page.get_by_role("button", name="Reject").first.click()
    page.locator("[data-panel=reject]").get_by_role("button", name="Reject").click()

    expect(page.get_by_text("Not sent.").first).to_be_visible()
    assert office.sent == []
