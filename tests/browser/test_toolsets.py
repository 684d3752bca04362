import shlex

import pytest
from playwright.sync_api import expect

from tests.support.mcp import OddServer, listed
from tests.support.mcp.vault import Vault
from tests.support.model_server import call, play
from toolsets.models import Policy, StoredToolset

pytestmark = pytest.mark.browser


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def rule(page, number):
    return page.get_by_role("listitem", name=f"Rule {number}")


def test_the_older_transport_takes_a_url_and_no_command(page, admin):
    admin.sign_in(page).goto("/toolsets/_new/")
    page.get_by_label("Kind").select_option("mcp_sse")
    expect(page.get_by_label("Headers")).to_be_visible()
    expect(page.get_by_label("Command")).to_be_hidden()


def test_a_server_that_fails_shows_its_stderr_and_once_mended_its_tools(page, admin, tmp_path):
    odd = OddServer(tmp_path)
    (tmp_path / "script.json").unlink()
    admin.sign_in(page).goto("/toolsets/")
    page.get_by_role("link", name="Add MCP server").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Headers")).to_be_hidden()
    dialog.get_by_label("ID", exact=True).fill("my__notes")
    dialog.get_by_label("Command").fill(shlex.join([odd.toolset["command"], *odd.toolset["args"]]))
    dialog.get_by_label("Environment").fill("TOKEN=sk-12345678")
    press(dialog, "Add")
    expect(dialog.get_by_role("alert")).to_contain_text("holds no __")
    dialog.get_by_label("ID", exact=True).fill("notes")
    press(dialog, "Add")

    expect(page.get_by_role("heading", level=1)).to_have_text("notes unreachable")
    expect(page.get_by_role("alert")).to_contain_text("The server exited with status 1.")
    expect(page.get_by_text("FileNotFoundError")).to_be_visible()
    assert StoredToolset.objects.get().env == {"TOKEN": "sk-12345678"}

    schema = {"properties": {"title": {"type": "string", "description": "<b>Its</b> name"}}, "required": ["title"]}
    odd.script([listed("find", description="Find a note.", inputSchema=schema), listed("erase")])
    press(page, "Refresh")
    expect(page.get_by_role("heading", level=1)).to_have_text("notes ok")
    page.get_by_role("searchbox").fill("a note")
    expect(page.locator("[data-tool]")).to_have_count(1)
    page.get_by_text("Arguments and schema").click()
    expect(page.get_by_text("string · <b>Its</b> name")).to_be_visible()
    expect(page.get_by_text('"required": [')).to_be_visible()

    page.get_by_label("Safe to repeat").check()
    expect(page.get_by_text("find is now marked safe to repeat.")).to_be_visible()
    page.reload()
    assert StoredToolset.objects.get().safe_to_repeat == ["find"]
    page.locator("[data-tool=find]").get_by_label("Safe to repeat").uncheck()
    expect(page.get_by_text("find is no longer marked")).to_be_visible()
    assert StoredToolset.objects.get().safe_to_repeat == []


def test_rules_are_added_moved_and_removed_and_an_error_loses_nothing(page, shop, operator):
    operator.sign_in(page).goto("/toolsets/shop/")
    page.locator("[data-tool=refund]").get_by_role("link", name="Add policy").click()
    expect(page.get_by_text("args.amount", exact=True)).to_be_visible()
    for number, when in enumerate(["args.amount > 100", "false", "amount > 1000"], 1):
        press(page, "Add rule")
        rule(page, number).get_by_label("When").fill(when)
    rule(page, 3).get_by_label("Then").select_option("block")
    rule(page, 3).get_by_label("Reason").fill('Over the "limit"')
    press(rule(page, 2), "Remove")
    press(rule(page, 2), "Move up")
    page.get_by_label("Otherwise").select_option("allow")
    press(page, "Create")

    expect(rule(page, 1).get_by_role("alert")).to_contain_text("Unknown variable 'amount'")
    expect(page.get_by_role("alert")).to_have_count(1)
    expect(rule(page, 1).get_by_label("When")).to_have_value("amount > 1000")
    rule(page, 1).get_by_label("When").fill("args.amount > 1000")
    press(page, "Create")
    expect(page.get_by_text("The policy for shop__refund was saved.")).to_be_visible()
    block = {"when": "args.amount > 1000", "action": "block", "reason": 'Over the "limit"'}
    ask = {"when": "args.amount > 100", "action": "ask"}
    assert list(Policy.objects.values_list("rules", "otherwise")) == [([block, ask], "allow")]

    page.get_by_role("link", name="shop__refund").click()
    press(rule(page, 1), "Move down")
    press(page, "Save")
    page.wait_for_url("/approvals/")
    assert Policy.objects.get().rules == [ask, block]

    page.get_by_role("link", name="shop__refund").click()
    press(rule(page, 2), "Remove")
    press(rule(page, 1), "Remove")
    press(page, "Save")
    page.wait_for_url("/approvals/")
    assert Policy.objects.get().rules == []

    page.get_by_role("link", name="shop__refund").click()
    page.get_by_role("link", name="Delete").click()
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("No policies yet")).to_be_visible()


def test_the_editor_offers_the_tools_of_the_chosen_toolset(page, shop, operator):
    operator.sign_in(page).goto("/approvals/_new/")
    page.get_by_label("Toolset", exact=True).select_option("shop")
    expect(page.locator("#tool-names [value=order_status]")).to_be_attached()
    page.get_by_label("Tool", exact=True).fill("order_status")
    expect(page.get_by_text("args.order", exact=True)).to_be_visible()


def test_a_changed_tool_shows_its_diff_until_it_is_accepted(page, lab, admin, tmp_path):
    odd = OddServer(tmp_path).script([listed("find", description="Find a note.")])
    admin.create("toolsets/", **odd.toolset)
    lab.agent(tools=["odd__find"])
    odd.script([listed("find", description="Find a note, and <b>mail</b> it.")])
    admin.sign_in(page).goto("/toolsets/odd/")
    press(page, "Refresh")
    expect(page.get_by_role("insertion")).to_have_text("Find a note, and <b>mail</b> it.")
    page.goto("/agents/helper/")
    expect(page.get_by_role("deletion")).to_have_text("Find a note.")
    press(page, "Accept")
    expect(page.get_by_text("each of its tools is on offer")).to_be_visible()


def test_a_rule_is_made_from_a_call_and_tried_as_it_is_typed(page, lab, shop, operator):
    lab.policy("refund", "allow", "shop", rules=[{"when": "args.amount > 100", "action": "ask"}])
    refunds = (call("shop__refund", order="A17", amount=amount) for amount in (5, 50, 500))
    lab.chat(operator, tools=["shop__refund"]).say(play(*refunds))
    operator.sign_in(page).goto("/inbox/")
    page.get_by_role("link", name="Make a rule from this call").click()
    trial = page.get_by_role("region", name="On recent calls")
    expect(trial).to_contain_text("3 allowed 0 asked 0 blocked")
    expect(trial.get_by_role("listitem")).to_contain_text('"amount": 500')

    rule(page, 1).get_by_label("When").fill("args.amount >")
    expect(trial).to_contain_text("Rule 1: Syntax error")
    rule(page, 1).get_by_label("When").fill("args.amount > 10")
    rule(page, 1).get_by_label("Then").select_option("block")
    expect(trial).to_contain_text("1 allowed 0 asked 2 blocked")
    press(page, "Save")
    page.wait_for_url("/approvals/")
    assert [each["action"] for each in Policy.objects.get().rules] == ["block", "ask"]
    assert [refund["amount"] for refund in shop.calls("refund")] == [5, 50]


def test_a_server_that_needs_oauth_is_connected_and_disconnected(page, admin):
    with Vault() as vault:
        admin.create("toolsets/", id="vault", kind="mcp_http", url=vault.url)
        admin.sign_in(page).goto("/toolsets/vault/")
        press(page, "Connect")
        page.get_by_role("link", name="Go on to sign in").click()
        expect(page.locator("[data-tool=unlock]")).to_be_visible()
        press(page, "Disconnect")
        expect(page.get_by_role("alert")).to_contain_text("It needs authorization")
        assert vault.access == {}
