import pytest
from playwright.sync_api import expect

from sessions.triggers.models import Trigger
from tests.support.harnesses import MODEL

pytestmark = pytest.mark.browser


def test_a_harness_is_previewed_installed_synced_and_uninstalled(page, admin, pack):
    def press(name):
        page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()

    admin.sign_in(page).goto("/harnesses/")
    page.get_by_role("link", name="Install", exact=True).click()
    page.get_by_label("Source").fill(pack.source)
    press("Preview")
    expect(page.get_by_label("What will change")).to_contain_text("agent clerk")
    page.get_by_label("token").fill("typed once")
    pack.write({"agents/late.yaml": MODEL})
    press("Install")
    expect(page.get_by_text("Nothing was applied")).to_be_visible()
    press("Install")
    expect(page.get_by_role("link", name="late")).to_be_visible()

    pack.write({"agents/late.yaml": MODEL + "description: Better"})
    page.get_by_role("link", name="Sync").click()
    press("Preview")
    expect(page.locator("ins")).to_have_text(["Better"])
    press("Sync")
    expect(page.get_by_role("cell", name="Better")).to_be_visible()
    assert Trigger.objects.get().secret == "typed once"

    page.get_by_role("link", name="Uninstall").click()
    press("Uninstall")
    expect(page.get_by_text("No harnesses yet")).to_be_visible()
