import pytest
from playwright.sync_api import expect

from tests.support.listeners import Listener

pytestmark = pytest.mark.browser


def test_a_webhook_bridge_is_made_and_tested(page, admin):
    admin.sign_in(page).goto("/bridges/")
    page.get_by_role("link", name="Webhook").click()
    with Listener() as receiver:
        page.get_by_label("Secret").fill("typed once")
        page.get_by_role("button", name="Create").click()
        expect(page.get_by_role("alert")).to_have_text("This field is required.")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_role("button", name="Create").click()

        page.get_by_role("button", name="Test").click()

        expect(page.get_by_role("cell", name="delivered")).to_be_visible()
        assert [request.json["event"] for request in receiver.requests] == ["test"]
