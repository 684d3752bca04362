"""Finding a message, answering it again, and hearing of the answer from another tab."""

import threading

import pytest
from playwright.sync_api import expect

from agents.runs.state.tree import locked
from tests.support.model_server import Reply

pytestmark = pytest.mark.browser


def test_a_search_leads_to_an_old_message_whose_answer_is_regenerated(lab, member, page):
    chat = lab.chat(member)
    chat.say("Hello"), chat.say("About the walrus")
    with locked(chat.id) as tree:
        for number in range(70):
            tree.append(tree.home, "notice", f"Line {number}")
    member.sign_in(page).goto("/chats/?q=walrus")
    page.get_by_role("link", name="About the walrus").click()
    expect(page.locator(".entry.found .bubble")).to_have_text("About the walrus")
    expect(page.locator(".entry.found")).to_be_in_viewport()

    lab.model.will(Reply("So:\n```py\nimport walrus\n```", hold=(release := threading.Event())))
    page.locator('[data-key="4"]').get_by_role("link", name="Regenerate").click()
    page.get_by_role("button", name="Regenerate").click()
    expect(page.locator(".draft")).to_be_visible()
    page.evaluate("document.hasFocus = () => false")
    release.set()
    expect(page).to_have_title("● Answer ready · Hello · primer")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page).to_have_title("Hello · primer")
    expect(page.locator(".hl-keyword")).to_have_text("import")

    page.get_by_role("button", name="Good answer").last.click()
    expect(page.get_by_role("button", name="Good answer", pressed=True)).to_be_focused()
    page.locator(".entry").get_by_role("link", name="Previous version").click()
    expect(page.locator(".entry.found .prose")).to_have_text("ok")
