import pytest
from playwright.sync_api import expect

from sessions.triggers.models import Trigger

pytestmark = pytest.mark.browser


def test_a_schedule_is_made_fired_and_switched_off(page, lab, operator):
    lab.agent()
    operator.sign_in(page).goto("/triggers/")
    page.get_by_role("link", name="New trigger").click()
    page.get_by_label("Cron").fill("0 25 * * *")
    expect(page.get_by_text("This is not a cron expression")).to_be_visible()
    page.get_by_label("Cron").fill("30 8 * * MON")
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    expect(page.get_by_label("Next five times").locator("li")).to_contain_text(["08:30 JST"] * 5)
    page.get_by_label("Agent", exact=True).select_option("helper")
    page.get_by_label("Input", exact=True).fill("Write the report")
    page.get_by_role("button", name="Create").click()

    page.get_by_role("button", name="Fire now").click()
    expect(page.get_by_role("link", name="Open session")).to_be_visible()
    page.get_by_role("switch").click()

    expect(page.get_by_role("switch")).to_have_text("Off")
    assert Trigger.objects.get().next_at is None
