import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_search_is_a_shortcut_away_and_leads_to_what_it_finds(page, lab, member):
    lab.agent("account-help", [], description="Resets passwords and unlocks accounts")
    member.sign_in(page).goto("/agents/?q=unlocking")
    page.get_by_role("link", name="Search by what it does").click()
    page.get_by_role("link", name="account-help").click()
    page.wait_for_url("/agents/account-help/")

    page.keyboard.press("Control+k")
    page.wait_for_url("/search/")
    page.get_by_role("searchbox").fill("my password")

    expect(page.locator("tbody tr")).to_contain_text("account-help")
