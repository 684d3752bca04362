"""What is typed is not lost, sent early or sent twice, and the keyboard keeps its place."""

import threading

import pytest
from django.contrib.sessions.models import Session as Login
from playwright.sync_api import expect

from agents.models import Agent
from chats.models import Chat
from sessions.graphs.models import Graph
from tests.browser.test_chats import answers, press, say
from tests.support import graphs
from tests.support.lab import ok, start_session
from tests.support.model_server import Reply
from tests.support.people import PASSWORD
from toolsets.models import Policy

pytestmark = pytest.mark.browser

NO_DRAFT = "() => !Object.keys(sessionStorage).some((key) => key.startsWith('draft:'))"
PROMPT = "A long prompt.\n" * 200


def stored_in_browser(page):
    return page.evaluate("JSON.stringify([{ ...sessionStorage }, { ...localStorage }])")


def sign_in_again(page, name):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_a_prompt_outlasts_back_and_an_ended_sign_in_and_undoes_nothing(lab, operator, page):
    lab.agent(tools=[])
    operator.sign_in(page).goto("/")
    page.goto("/agents/helper/config/")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("tab", name="Advanced").click()
    page.get_by_label("System prompt", exact=True).fill(PROMPT)
    press(page, "Add part")
    page.keyboard.type("Second")
    ok(operator.api.patch("agents/helper/", json={"description": "Theirs"}))

    page.go_back()
    page.go_forward()
    expect(page.locator("[name=system_prompt]").first).to_have_value(PROMPT)
    Login.objects.all().delete()
    press(page, "Save")
    sign_in_again(page, "operator")
    expect(page.get_by_text("What you had typed here is back")).to_be_visible()
    press(page, "Save")

    expect(page.get_by_text("was saved")).to_be_visible()
    assert Agent.objects.values_list("system_prompt", "description").get() == ([PROMPT, "Second"], "Theirs")
    assert "long prompt" not in stored_in_browser(page)


def test_a_form_that_is_a_page_is_kept_until_it_is_saved_or_discarded(lab, admin, page):
    lab.policy(id="pay", rules=[{"when": "true", "action": "ask"}])
    admin.sign_in(page).goto("/approvals/pay/")
    page.get_by_label("Reason").fill("Never mind")
    page.reload()
    press(page, "Discard it")
    expect(page.get_by_label("Reason")).to_have_value("")

    press(page, "Add rule")
    page.keyboard.type("args.amount > 5")
    Login.objects.all().delete()
    press(page, "Save")
    sign_in_again(page, "admin")
    expect(page.locator("ol [name=rule_when]").last).to_have_value("args.amount > 5")
    press(page, "Save")

    expect(page.get_by_text("was saved")).to_be_visible()
    assert [rule["when"] for rule in Policy.objects.get().rules] == ["true", "args.amount > 5"]
    page.wait_for_function(NO_DRAFT)


def test_no_secret_is_kept_in_the_browser_and_signing_out_drops_the_rest(lab, admin, page):
    admin.sign_in(page)
    for address in ("/toolsets/_new/", "/providers/_new/", "/bridges/_new/email/", "/harnesses/_install/"):
        page.goto(address)
        for control in page.locator(".form-body :is(textarea, [type=text], [type=password]):visible").all():
            control.fill("KEY=hush")
    page.goto("/triggers/_new/")
    page.locator("[name=kind][value=webhook]").check()
    page.locator("[name=secret]").fill("hush")
    page.locator("[name=input]").fill("Kept")

    assert [word in stored_in_browser(page) for word in ("hush", "Kept")] == [False, True]
    press(page, "Sign out")
    expect(page.get_by_label("Username")).to_be_visible()
    assert "Kept" not in stored_in_browser(page)


def test_the_graph_editor_takes_in_a_colleagues_change_as_it_saves(lab, operator, page):
    operator.create("graphs/", **graphs.graph([graphs.approval("ask")], description="Old"))
    operator.sign_in(page).goto("/graphs/flow/")
    editor = page.get_by_label("The graph in YAML")
    ok(operator.api.patch("graphs/flow/", json={"min_role": "operator"}))

    for old, new, version in [("Old", "Mine", 3), ("Mine", "Old", 4), ("Old", "Mine", 5)]:
        editor.fill(editor.input_value().replace(old, new))
        press(page, "Save")
        expect(page.get_by_text(f"saved as version {version}")).to_be_visible()

    assert Graph.objects.values_list("description", "min_role").get() == ("Mine", "operator")
    assert "min_role: operator" in editor.input_value()
    page.wait_for_function(NO_DRAFT)


@pytest.mark.parametrize("gap_ms", [0, 60, 130])
def test_a_double_click_on_a_slow_line_sends_one_request(lab, admin, page, gap_ms):
    lab.agent()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    line = admin.sign_in(page).context.new_cdp_session(page)
    line.send("Network.enable")

    def click_twice(button):
        conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        button.hover()
        line.send("Network.emulateNetworkConditions", conditions | {"latency": 80})
        # Two single clicks, which only the request in flight tells apart from two client_settings.
        with page.expect_navigation():
            button.evaluate("(button, gap) => { button.click(); setTimeout(() => button.click(), gap); }", gap_ms)
        line.send("Network.emulateNetworkConditions", conditions | {"latency": 0})

    page.goto("/agents/")
    click_twice(page.get_by_role("button", name="Start chat"))
    page.goto("/agents/")
    page.get_by_role("link", name="New agent").click()
    click_twice(page.get_by_role("button", name="Create"))
    page.goto("/admin/web/allowedhost/add/")
    page.get_by_label("Host").fill("example.test")
    click_twice(page.get_by_role("button", name="Save", exact=True))

    assert (len(posts), Chat.objects.count(), Agent.objects.count()) == (3, 1, 2)


def test_the_second_click_does_not_press_the_button_that_took_the_place_of_the_first(lab, member, page):
    lab.agent()
    lab.model.will(Reply("Half way", hold=threading.Event()))
    session = start_session(member, agent="helper", input="Go")
    member.sign_in(page).goto(f"/sessions/{session.id}/")
    press(page, "Pause")
    page.get_by_role("button", name="Resume").hover()
    page.evaluate("() => addEventListener('htmx:beforeSend', () => (window.wasSent = true))")

    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    assert page.evaluate("window.wasSent") is None
    page.get_by_role("button", name="Resume").press("Enter")
    expect(page.get_by_role("button", name="Pause")).to_be_focused()


def test_the_enter_that_confirms_a_composition_sends_nothing(lab, member, page):
    member.sign_in(page).goto(f"/chats/{lab.chat(member).id}/")
    (box := page.get_by_label("Message", exact=True)).fill("日本")

    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229, "isComposing": False})

    expect(box).to_have_value("日本")
    box.press("Enter")
    expect(answers(page)).to_have_text("ok")


def test_after_approve_the_focus_is_on_the_next_card_and_then_in_the_message_box(lab, operator, page):
    lab.policy()
    lab.model.will(Reply(calls=[("bank__pay", {"amount": 1}), ("bank__pay", {"amount": 2})]))
    operator.sign_in(page).goto(f"/chats/{lab.chat(operator).id}/")
    say(page, "Pay")
    expect(cards := page.locator(".item-card.open")).to_have_count(2)

    cards.first.get_by_role("button", name="Approve", exact=True).press("Enter")
    expect(cards).to_have_count(1)
    expect(cards).to_be_focused()
    cards.get_by_role("button", name="Approve", exact=True).press("Enter")

    expect(page.get_by_label("Message", exact=True)).to_be_focused()


def test_a_half_typed_steer_stays_when_the_session_ends(lab, member, page):
    lab.agent()
    lab.model.will(Reply("Half way", hold=(hold := threading.Event())))
    member.sign_in(page).goto(f"/sessions/{start_session(member, agent='helper', input='Go').id}/")
    (box := page.get_by_label("Message", exact=True)).fill("And also")

    hold.set()

    expect(page.get_by_text("The session has ended, so this was not sent")).to_be_visible()
    page.keyboard.type(" this")
    page.keyboard.press("Enter")
    expect(box).to_have_value("And also this")
    expect(box).to_be_visible()
