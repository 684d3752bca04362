import pytest
from playwright.sync_api import expect

from tests.support.lab import decide, ok
from tests.support.waiting import eventually
from toolsets.models import Policy

pytestmark = pytest.mark.browser


def test_an_admin_makes_a_group_and_names_it_in_a_policy(lab, admin, member, operator, page):
    admin.sign_in(page).goto("/groups/")
    page.get_by_role("link", name="New group").click()
    page.get_by_label("ID").first.fill("finance")
    page.get_by_label("member", exact=True).check()
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_role("heading", name="Members 1")).to_be_visible()

    page.goto("/approvals/_new/?toolset=bank&tool=pay")
    for amount in (5000, 500):
        page.get_by_role("button", name="Add rule").click()
        page.keyboard.type(f"args.amount > {amount}")
    page.get_by_label("Approvals needed for this rule").first.select_option("2")
    page.get_by_label("Otherwise").select_option("allow")
    page.get_by_role("checkbox", name="finance").check()
    page.get_by_role("button", name="Create").click()

    expect(page.get_by_text("Too few approvers")).to_be_visible()
    assert list(map(str, Policy.objects.get().terms.named_quorums)) == ["one of finance", "2 of finance"]


def test_an_approver_works_through_the_queue_by_keyboard(team, page):
    for amount in (600, 700, 6000, 800):
        team.ask(amount)
    team.fay.sign_in(page).goto("/inbox/")
    page.keyboard.press("j")
    expect(page.locator("#pane .arguments")).to_contain_text("700")
    page.keyboard.press("Enter")
    expect(page.locator("#pane .item-card")).to_be_focused()
    page.locator("#pane").get_by_role("button", name="Approve").press("Enter")
    expect(page.locator(".queue-rows .settled")).to_contain_text("700")

    for key in "jxjx":
        page.keyboard.press(key)
    page.get_by_label("Reason for all").press("Enter")
    page.get_by_role("button", name="Approve 2").click()
    expect(page.locator("[data-outcomes] li")).to_contain_text(["It still waits for one of finance", "approved"])
    eventually(lambda: team.lab.bank.ran == [("pay", 700), ("pay", 800)])


def test_on_a_phone_a_row_leads_to_its_card(team, page):
    team.ask(600)
    page.set_viewport_size({"width": 390, "height": 800})
    team.fay.sign_in(page).goto("/inbox/")
    page.locator(".queue-rows a").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved by fay")).to_be_visible()
    expect(page.locator("[data-call-status]")).to_have_text("call succeeded", timeout=15_000)


def test_the_requester_sees_who_it_waits_for_and_why_it_was_rejected(team, page):
    item = team.ask(6000, said="Paying now.")
    team.member.sign_in(page).goto(f"/{team.chat.path}")
    expect(page.locator("[data-waiting]")).to_have_text("2 of finance (fay, finn)")
    ok(decide(team.fay, item))
    expect(page.locator("[data-waiting]")).to_have_text("One of finance (finn)")
    ok(decide(team.finn, item, "reject", reason="No invoice"))
    expect(page.locator(".call-note .said")).to_have_text("No invoice")
