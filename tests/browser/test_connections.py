import json

import pytest
from playwright.sync_api import expect

from tests.support.mcp import desk
from tests.support.mcp.remote import serving
from tests.support.model_server import call, play
from tests.support.rest import KEYS, Orders

pytestmark = pytest.mark.browser
PASTE = """(field, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""


def test_an_admin_uploads_a_spec_and_a_member_connects_from_the_chat(page, admin, member, lab):
    with Orders().running() as orders:
        admin.sign_in(page).goto("/toolsets/")
        page.get_by_role("link", name="Add REST API").click()
        page.get_by_label("ID", exact=True).fill("orders")
        spec = {
            "name": "openapi.json",
            "mimeType": "application/json",
            "buffer": json.dumps(orders.app.openapi()).encode(),
        }
        page.get_by_label("Or paste it").evaluate(PASTE, " " * 1_100_000)
        expect(page.get_by_text("it is attached as a file")).to_be_visible()
        page.get_by_label("Or upload it").set_input_files(spec)
        page.get_by_label("Base URL").fill(orders.url)
        page.get_by_label("Credentials", exact=True).select_option("per_user")
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.get_by_text("Name the headers or variables")).to_be_visible()
        page.get_by_label("What each user supplies").fill("Authorization")
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_role("link", name="Try list_orders").click()
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_text("Connect your own account first")).to_be_visible()

        chat = lab.chat(member, tools=["orders__list_orders"])
        chat.say(play(call("orders__list_orders"), {"echo": True}))
        member.sign_in(page).goto(f"/chats/{chat.id}/")
        page.get_by_role("link", name="Connect", exact=True).click()
        page.get_by_label("Authorization").fill(KEYS["bob"])
        page.get_by_role("button", name="Connect", exact=True).click()
        expect(page.get_by_text('["B1"]').first).to_be_attached()


def test_a_server_s_progress_and_form_show_in_the_chat(page, admin, member, lab):
    with serving(lambda origin: desk.older(desk.desk().streamable_http_app())) as origin:
        admin.create("toolsets/", id="desk", kind="mcp_http", url=f"{origin}/mcp")
        chat = lab.chat(member, tools=["desk__book", "desk__print_tickets"])
        member.sign_in(page).goto(f"/chats/{chat.id}/")
        calls = [["desk__print_tickets", {"seconds": 30}], ["desk__book", {"name": "Ada"}]]
        page.get_by_role("textbox").last.fill(play({"calls": calls}))
        page.keyboard.press("Enter")

        expect(page.get_by_role("progressbar")).to_have_attribute("value", "1")
        page.get_by_label("Seat").select_option("aisle")
        page.get_by_label("Bags").fill("2")
        page.locator(".item-card").get_by_role("button", name="Send").click()
        expect(page.get_by_text("Ada: accept {'bags': 2, 'seat': 'aisle', 'meal': False}")).to_be_attached()
