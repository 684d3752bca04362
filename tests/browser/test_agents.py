import re

import pytest
from playwright.sync_api import expect

from agents.models import Agent
from tests.support.agents import TIME, add_agent, add_provider, offer

pytestmark = pytest.mark.browser


@pytest.fixture
def console(page, operator, monkeypatch):
    add_provider()
    add_provider("claude", ["haiku", "opus"], kind="anthropic")
    offer(monkeypatch, "shop", order_status="Where a parcel is", order_cancel="Stop an order", refund="Pay money back")
    return operator.sign_in(page)


def new_agent(page):
    page.goto("/agents/")
    page.get_by_role("link", name="New agent").click()
    modal = page.get_by_role("dialog")
    modal.get_by_label("LLM provider").select_option("lab")
    return modal


def open_tab(modal, name):
    modal.get_by_role("tab", name=name).click()


def tool(modal, tool_id):
    return modal.locator(f"[value={tool_id}]")


def test_the_walkthrough_then_an_edit_and_a_restore(console):
    console.goto("/")
    console.get_by_role("navigation", name="Main").get_by_role("link", name="Agents").click()
    console.get_by_role("link", name="New agent").click()
    modal = console.get_by_role("dialog")
    modal.get_by_label("Description").fill("Timekeeper")
    modal.get_by_label("LLM provider").select_option("claude")
    expect(modal.get_by_label("Model").locator("option")).to_have_text(["haiku", "opus"])
    modal.get_by_label("LLM provider").select_option("lab")
    modal.get_by_label("Model").select_option("large")
    open_tab(modal, "Tools")
    modal.get_by_label("Search tools").fill("current time")
    tool(modal, TIME).check()
    open_tab(modal, "Advanced")
    modal.get_by_label("System prompt").fill("\nTell the time.\nBe brief. ")
    modal.get_by_role("button", name="Create").click()

    expect(modal).to_be_hidden()
    console.get_by_role("row", name="Timekeeper").get_by_role("link", name=re.compile("agent-[0-9a-f]{8}")).click()
    console.get_by_role("link", name="Config").click()
    console.get_by_role("link", name="Edit").click()
    expect(modal.get_by_label("ID", exact=True)).to_be_disabled()
    expect(modal.get_by_label("Model")).to_have_value("large")
    open_tab(modal, "Tools")
    tool(modal, TIME).uncheck()
    modal.get_by_role("button", name="Save").click()
    expect(console.get_by_text("This agent only talks")).to_be_visible()

    console.get_by_role("link", name="Versions").click()
    expect(console.get_by_role("region", name="Version 2").locator("ins, del")).to_have_text([TIME])
    console.get_by_role("link", name="Restore").click()
    modal.get_by_role("button", name="Restore").click()
    expect(console.get_by_role("region", name="Version 3")).to_contain_text("current")
    agent = Agent.objects.get()
    assert (agent.model, agent.tools, agent.system_prompt) == ("large", [TIME], ["\nTell the time.\nBe brief. "])


def test_the_walkthrough_by_keyboard_alone(console):
    keys, modal = console.keyboard, console.get_by_role("dialog")

    def tab_to(target, key="Tab"):
        element = target.element_handle()
        for _ in range(40):
            if element.evaluate("element => element === document.activeElement"):
                return
            keys.press(key)
        pytest.fail(f"{target} cannot be reached.")

    console.goto("/")
    tab_to(console.get_by_role("navigation", name="Main").get_by_role("link", name="Agents"))
    keys.press("Enter")
    console.wait_for_url("**/agents/")
    keys.press("Tab")
    expect(console.get_by_role("link", name="Skip to content")).to_be_focused()
    keys.press("Enter")
    tab_to(console.get_by_role("link", name="New agent"))
    keys.press("Enter")
    expect(modal.get_by_label("Description")).to_be_focused()
    for label, text in [("Description", "Timekeeper"), ("LLM provider", "lab"), ("Model", "large")]:
        tab_to(modal.get_by_label(label))
        keys.type(text)
    tab_to(modal.get_by_role("tab", name="Basic"), "Shift+Tab")
    keys.press("ArrowRight")
    tab_to(modal.get_by_label("Search tools"))
    keys.type("current time")
    tab_to(tool(modal, TIME))
    keys.press("Space")
    tab_to(modal.get_by_role("tab", name="Tools"), "Shift+Tab")
    keys.press("ArrowRight")
    tab_to(modal.get_by_label("System prompt"))
    keys.type("Tell the time.")
    tab_to(modal.get_by_role("button", name="Create"))
    keys.press("Enter")

    expect(console.get_by_role("row", name="Timekeeper")).to_be_visible()
    saved = Agent.objects.values_list("provider", "model", "tools", "system_prompt")
    assert list(saved) == [("lab", "large", [TIME], ["Tell the time."])]


def test_new_agent_and_the_counter_are_at_the_top_right(console, operator):
    def is_right_of(one, other):
        one, other = one.bounding_box(), other.bounding_box()
        return one["x"] >= other["x"] + other["width"] and abs(one["y"] - other["y"]) < other["height"]

    add_agent(operator)
    console.goto("/agents/")
    assert is_right_of(console.get_by_role("link", name="New agent"), console.get_by_placeholder("Search agents"))
    modal = new_agent(console)
    expect(modal.get_by_role("tab")).to_have_text(["Basic", "Tools", "Advanced"])
    open_tab(modal, "Tools")
    assert is_right_of(modal.locator("[data-tool-count]"), modal.get_by_label("Search tools"))


def test_search_the_header_checkbox_and_the_counter(console):
    modal = new_agent(console)
    open_tab(modal, "Tools")
    search, header = modal.get_by_label("Search tools"), modal.get_by_label("All tools in shop")
    in_sight, counter = modal.locator(".tool:visible code"), modal.locator("[data-tool-count]")

    for words, names in [
        ("PARCEL", ["order_status"]),
        ("shop", ["order_cancel", "order_status", "refund"]),
        ("zzz", []),
    ]:
        search.fill(words)
        expect(in_sight).to_have_text(names)
    expect(modal.get_by_text("No tools match")).to_be_visible()

    search.fill("order_")
    search.press("Enter")
    header.check()
    expect(counter).to_have_text("2 selected")
    search.fill("")
    expect(header).to_be_checked(indeterminate=True)
    expect(tool(modal, "shop__refund")).not_to_be_checked()

    header.click()
    expect(counter).to_have_text("3 selected")
    header.click()
    expect(counter).to_have_text("0 selected")
    tool(modal, "shop__refund").check()
    modal.get_by_label("Only selected").check()
    expect(in_sight).to_have_text(["refund"])
    assert not Agent.objects.exists()


def test_a_failed_save_opens_the_error_and_keeps_everything(console):
    modal = new_agent(console)
    modal.get_by_label("Description").fill("Refunds")
    open_tab(modal, "Tools")
    tool(modal, "shop__refund").check()
    modal.get_by_label("Search tools").fill("time")
    open_tab(modal, "Advanced")
    modal.get_by_label("System prompt").fill("second")
    for text in ["first", "unwanted"]:
        modal.get_by_role("button", name="Add part").click()
        console.keyboard.type(text)
    modal.get_by_role("button", name="Remove: part 3").click()
    modal.get_by_role("button", name="Move up: part 2").click()
    modal.get_by_label("Temperature").fill("9")
    open_tab(modal, "Basic")
    modal.get_by_role("button", name="Create").click()

    expect(modal.get_by_text("takes a temperature from 0 to 2")).to_be_visible()
    expect(modal.get_by_label("Temperature")).to_be_focused()
    modal.get_by_label("Temperature").fill("0")
    modal.get_by_role("button", name="Create").click()

    expect(console.get_by_role("row", name="Refunds")).to_be_visible()
    agent = Agent.objects.get()
    assert (agent.tools, agent.system_prompt, agent.temperature) == (["shop__refund"], ["first", "second"], 0)


def test_a_tool_that_someone_denied_meanwhile_stays_denied(console, admin):
    add_agent(admin, tools=["shop__refund"])
    console.goto("/agents/helper/config/")
    console.get_by_role("link", name="Edit").click()
    modal = console.get_by_role("dialog")
    modal.get_by_label("Description").fill("Mine")
    admin.api.patch("agents/helper/", json={"tools": []})

    modal.get_by_role("button", name="Save").click()

    expect(modal).to_be_hidden()
    assert list(Agent.objects.values_list("description", "tools")) == [("Mine", [])]


def test_two_thousand_tools_are_searched_ticked_and_saved(console, monkeypatch):
    for number in range(10):
        offer(monkeypatch, f"bulk{number}", **{f"tool_{index}": f"Does job {index}." for index in range(200)})
    modal = new_agent(console)
    open_tab(modal, "Tools")

    modal.get_by_label("Search tools").fill("bulk7 tool_199")
    expect(modal.locator(".tool:not([hidden])")).to_have_count(1)
    modal.get_by_label("Search tools").fill("")
    for header in modal.locator("[data-toolset^=bulk] [data-whole-toolset]").all():
        header.check()
    expect(modal.locator("[data-tool-count]")).to_have_text("2000 selected")
    modal.get_by_role("button", name="Create").click()

    expect(console.locator("tbody .number")).to_have_text("2000", timeout=30_000)
