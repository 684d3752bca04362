import pytest
from playwright.sync_api import expect

from tests.support.model_server import Reply, call

pytestmark = pytest.mark.browser


def test_a_turn_is_replayed_saved_as_a_check_and_tried_on_each_version(page, lab, operator):
    pay = Reply("I will pay it.", **call("bank__pay", amount=20))
    lab.model.will(pay, "It is **paid**.", Reply(**call("bank__pay", amount=2000)))
    run = lab.chat(operator).say("Pay the invoice")
    operator.api.patch("agents/helper/", json={"system_prompt": "Be generous."})
    operator.sign_in(page).goto(f"/runs/{run['id']}/")
    dialog = page.get_by_role("dialog")
    page.get_by_role("link", name="Replay").click()
    dialog.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("The two part here.")).to_be_visible()
    expect(page.get_by_text('"amount": 2000')).to_be_visible()

    page.get_by_role("link", name="Original").click()
    page.get_by_role("link", name="Save as check").click()
    expect(dialog.get_by_label("Must call")).to_have_value("bank__pay")
    dialog.get_by_label("ID", exact=True).fill("pays-exactly")
    dialog.get_by_label("Conditions").fill("calls[0].args.amount == 20")
    dialog.get_by_label("whatever its arguments").check()
    dialog.get_by_role("button", name="Save").click()

    lab.model.will(Reply(**call("bank__pay", amount=2000)), "Paid.", pay, "Paid.")
    page.get_by_role("button", name="Run on version 2").click()
    expect(page.get_by_text("This does not hold: calls[0].args.amount == 20")).to_be_visible()
    page.get_by_role("link", name="Versions").click()
    page.get_by_role("region", name="Version 1").get_by_role("button", name="Run checks").click()
    expect(page.get_by_text("passed", exact=True)).to_be_visible()
    page.get_by_role("link", name="Edit pays-exactly").click()
    dialog.get_by_label("Recording").fill("[{}]")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("'tool' is a required property")
    assert lab.bank.ran == [("pay", 20)]
