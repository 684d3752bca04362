"""docs/tutorial.md, click by click: a real process, the local model and the filesystem MCP server from npm."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.browser.test_chats import answers, press, say
from tests.browser.test_console import choose_password
from tests.support.mcp.npm import npm_server
from tests.support.stack import Stack

pytestmark = [pytest.mark.browser, pytest.mark.model, pytest.mark.npm, pytest.mark.timeout(900)]

# Any step may wait for the model, whose loading holds up the whole process.
MODEL_MS = 600_000
# A short answer can come and go as a draft between two of Playwright's looks.
WATCH_DRAFTS = """() => {
    new MutationObserver(() => { window.sawDraft ||= Boolean(document.querySelector(".draft .prose")?.textContent) })
        .observe(document.body, {subtree: true, childList: true, characterData: true});
}"""


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def test_a_newcomer_approves_a_real_call_after_a_restart(page, tmp_path):
    (tmp_path / "note.txt").write_text("The door code is 4711.")
    page.set_default_timeout(MODEL_MS)
    dialog, nav = page.get_by_role("dialog"), page.get_by_role("navigation", name="Main")
    with Stack(workers=0) as stack:
        page.goto(re.search(r"one-time link: (\S+)", stack.logs())[1])
        page.get_by_label("Username").fill("admin")
        choose_password(page)

        follow(page, "New provider")
        dialog.get_by_label("Kind").select_option("local")
        press(dialog, "Create")
        expect(dialog).to_be_hidden(timeout=MODEL_MS)

        follow(nav, "Toolsets")
        follow(page, "Add MCP server")
        dialog.get_by_label("ID", exact=True).fill("files")
        dialog.get_by_label("Command").fill(shlex.join([npm_server("filesystem"), str(tmp_path)]))
        press(dialog, "Add")
        follow(page.locator("[data-tool=read_text_file]"), "Add policy")
        page.get_by_label("Otherwise").select_option("ask")
        press(page, "Create")
        page.wait_for_url("**/approvals/")

        follow(nav, "Agents")
        follow(page, "New agent")
        dialog.get_by_label("Description").fill("Reads my notes")
        dialog.get_by_role("tab", name="Tools").click()
        dialog.get_by_label("Search tools").fill("read_text_file")
        dialog.locator("[value=files__read_text_file]").check()
        dialog.get_by_role("tab", name="Advanced").click()
        dialog.get_by_label("System prompt").fill("You read the user's notes. Be brief.")
        press(dialog, "Create")
        page.get_by_role("row", name="Reads my notes").get_by_role("link", name="agent-").click()
        press(page, "Start chat")
        page.wait_for_url("**/chats/chat-*/")

        say(page, 'Use the files__read_text_file tool with path "note.txt".')
        expect(page.locator(".item-card.open")).to_contain_text("note.txt", timeout=MODEL_MS)
        stack.server.restart()
        expect(page.locator(".connection")).to_be_hidden(timeout=MODEL_MS)
        page.evaluate(WATCH_DRAFTS)
        press(page, "Approve")
        expect(page.locator(".state")).to_have_attribute("data-status", "completed", timeout=MODEL_MS)
        expect(answers(page).last).to_contain_text("4711")
        assert page.evaluate("window.sawDraft")
        expect(page.locator(".call-head .badge")).to_have_text(["succeeded"])
        assert "Traceback" not in stack.logs()
