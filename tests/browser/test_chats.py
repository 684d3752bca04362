import re
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from agents.runs.live import feed
from primer_site.core.markdown import render_markdown
from tests.chats.test_attachments import give_sight, images_sent, picture
from tests.chats.test_pages import add_messages
from tests.support.model_server import Reply, call, play

pytestmark = pytest.mark.browser
expect.set_options(timeout=15_000)

PAYMENT = Reply(calls=[("bank__pay", {"amount": 500})])


@pytest.fixture
def open_chat(lab, operator, page):
    def open_it(**agent):
        chat = lab.chat(operator, **agent)
        operator.sign_in(page).goto(f"/chats/{chat.id}/")
        return chat

    return open_it


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def answers(page):
    return page.locator(".entry.assistant:not(.draft) > .prose")


def test_a_reload_a_second_tab_and_a_dropped_socket_lose_and_double_nothing(lab, page, open_chat):
    page.add_init_script("""
        window.sockets = [];
        window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };
    """)
    lab.model.will(Reply("First the rest", hold=(hold := threading.Event())), "Second")
    open_chat()
    say(page, "one")
    expect(page.locator(".draft .prose")).to_have_text(["First"])
    page.reload()
    (other := page.context.new_page()).goto(page.url)
    for tab in (page, other):
        expect(tab.locator(".draft .prose")).to_have_text(["First"])
    page.evaluate("sockets.forEach((socket) => socket.close())")
    say(page, "two")
    expect(other.locator(".bubble")).to_have_text(["one", "two"])
    hold.set()
    for tab in (page, other):
        expect(answers(tab)).to_have_text(["First the rest", "Second"])
        expect(tab.locator(".draft")).to_have_count(0)
        expect(tab.locator(".bubble")).to_have_text(["one", "two"])
        expect(tab.get_by_role("heading", level=1)).to_have_text("one")


def test_markdown_is_safe_both_streamed_and_stored_and_code_is_copied(lab, server, page, open_chat):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    text = f"![pixel]({server}/pixel.png) <img src={server}/pixel.png> [go](javascript:void(0))\n\n```sh\nls -l\n```\n"
    lab.model.will(Reply(text * 3, gap=0.05))
    open_chat()
    page.evaluate("""() => new MutationObserver(() => {
        window.wasUnsafe ||= Boolean(document.querySelector('.entry img, .entry [href^=javascript]'));
        window.sawDraft ||= Boolean(document.querySelector('.draft .code'));
    }).observe(document.body, { childList: true, subtree: true })""")
    say(page, "hello")
    press(answers(page).locator(".code").first, "Copy")
    assert page.evaluate("navigator.clipboard.readText()").strip() == "ls -l"
    assert page.evaluate("[sawDraft, wasUnsafe]") == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"## Part {n}\n\nSome **bold** words {n}.\n\n- a\n- b\n\n```py\nx = {n}\n```\n\n" for n in range(1200)),
        "```py\n" + "".join(f"total += value_{n}\n" for n in range(4000)) + "```\n\nDone.",
    ],
    ids=["blocks", "one code block"],
)
def test_a_long_answer_is_not_parsed_again_for_each_delta(page, open_chat, text):
    open_chat()
    longest, streamed, stored = page.evaluate(
        """async ([text, html]) => {
            const { StreamedMarkdown } = await import('/static/runs/streamed_markdown.js');
            let longest = 0, render;
            const { parse } = markdownit.prototype;
            markdownit.prototype.parse = function (source, env) {
                longest = Math.max(longest, source.length);
                return parse.call(this, source, env);
            };
            window.requestAnimationFrame = (callback) => { render = callback; };
            const [streamed, stored] = [document.createElement('div'), document.createElement('div')];
            const markdown = new StreamedMarkdown(streamed);
            for (let at = 0; at < text.length; at += 37) { markdown.add(text.slice(at, at + 37)); render(); }
            stored.innerHTML = html;
            const blocks = (root) => [...root.children].map((block) => block.tagName + block.textContent.trim());
            return [longest, blocks(streamed), blocks(stored)];
        }""",
        [text, render_markdown(text)],
    )
    assert streamed == stored
    assert 0 < longest < 4_100 < len(text) / 15


def test_an_answer_of_twenty_thousand_tokens_streams_without_being_rendered_whole_again(lab, page, open_chat):
    # The model sends each word as a token.
    paragraphs = [f"Part {number}: " + "word " * 97 + "end." for number in range(200)]
    lab.model.will(Reply("\n\n".join(paragraphs)))
    open_chat()
    page.evaluate(
        """() => {
            window.renderings = [];
            const { render } = markdownit.prototype;
            markdownit.prototype.render = function (source, env) {
                renderings.push(source);
                return render.call(this, source, env);
            };
        }"""
    )
    say(page, "Write at length.")
    expect(answers(page).locator("p")).to_have_text(paragraphs, timeout=60_000)
    *renderings, whole = page.evaluate("renderings")
    assert whole == "\n\n".join(paragraphs)
    # Until the end, only a short tail is ever rendered again.
    in_long_ones = [part for text in renderings if len(text) > 4_100 for part in re.findall(r"Part \d+:", text)]
    assert len(renderings) > 1
    assert len(in_long_ones) == len(set(in_long_ones))


def test_a_long_chat_opens_at_its_end_and_loads_upward(lab, operator, page):
    add_messages(chat := lab.chat(operator), 100)
    operator.sign_in(page).goto(f"/chats/{chat.id}/")
    expect(answers(page).last).to_be_in_viewport()
    page.get_by_role("region", name="Conversation").evaluate("(scroller) => scroller.scrollTo(0, 0)")
    expect(page.locator(".entry")).to_have_count(60)
    expect(page.get_by_text("line 71")).to_be_in_viewport()
    press(page, "Latest")
    expect(answers(page).last).to_be_in_viewport()


def test_stop_retry_and_going_on_after_a_limit(lab, page, open_chat):
    lab.model.will(Reply("Half way", hold=threading.Event()), Reply("Bad key", status=401))
    lab.model.will(Reply("Cut", finish="length"), "The rest")
    open_chat()
    say(page, "one")
    expect(page.locator(".draft .prose")).to_have_text("Half")
    press(page, "Stop")
    expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
    say(page, "two")
    press(page, "Retry")
    press(page, "Go on")
    expect(answers(page)).to_have_text(["Half", "Cut", "The rest"])


def test_a_call_is_rejected_edited_and_approved(lab, page, open_chat):
    lab.policy()
    lab.model.will(PAYMENT, PAYMENT, PAYMENT, Reply(echo=True))
    open_chat()
    (inbox := page.context.new_page()).goto("/inbox/")
    say(page, "Pay")
    card = page.locator(".item-card.open")
    expect(page.locator("#inbox-count")).to_have_text("1")
    press(card, "Reject")
    card.get_by_label("Reason").fill("Wrong month")
    page.keyboard.press("Enter")
    expect(page.locator(".call")).to_have_count(2)
    press(card, "Edit")
    card.get_by_label("Arguments, as JSON").fill('{"amount": 50}')
    press(card, "Approve with these arguments")
    expect(inbox.locator(".queue-rows li")).to_have_count(3)
    expect(inbox.locator(".queue-rows li.settled")).to_have_count(2)
    assert lab.bank.ran == [("pay", 50)]
    inbox.locator(".queue-rows a").last.click()
    press(inbox.locator(".item-card.open"), "Approve")
    expect(answers(page)).to_have_text(re.compile("Wrong month.*paid 50.*paid 500", re.DOTALL))
    expect(page.locator("#inbox-count")).to_be_empty()
    assert lab.bank.ran == [("pay", 50), ("pay", 500)]


def test_a_subagents_question_is_answered_and_its_steps_open_in_the_chat_and_the_tree(lab, page, open_chat):
    lab.agent("clerk", tools=["system__ask_user"])
    asking = play(call("system__ask_user", question="Which?", choices=["Red", "Blue"]), {"echo": True})
    lab.model.will(Reply(calls=[("system__invoke_agent", {"agent_id": "clerk", "prompt": asking})]))
    open_chat(tools=["system__invoke_agent"])
    say(page, "Ask")
    expect(page.locator(".chain")).to_have_text("helper → clerk")
    press(page, "Blue")
    expect(answers(page)).to_have_text("ok")
    page.locator(".call summary").click()
    expect(page.locator(".subrun .prose")).to_have_text("Blue")
    page.get_by_role("link", name="View run").last.click()
    page.locator(".call-node > summary").click()
    page.locator(".below").scroll_into_view_if_needed()
    expect(page.locator(".below .node-name")).to_contain_text(["Step 1", "system__ask_user", "Step 2"])


def test_the_header_follows_a_hand_off_and_switches_the_agent(lab, page, open_chat):
    lab.agent("clerk")
    lab.model.will(Reply(calls=[("system__switch_to_agent", {"agent_id": "clerk", "prompt": "Take over"})]))
    open_chat(tools=["system__switch_to_agent"])
    say(page, "hello")
    dropdown = page.get_by_label("Agent", exact=True)
    expect(dropdown).to_have_value("clerk")
    expect(answers(page)).to_have_count(1)
    with page.expect_response("**/agent/"):
        dropdown.select_option("helper")
    say(page, "again")
    expect(page.locator(".assistant > .speaker")).to_have_text(["helper", "clerk", "helper"])


def test_compacting_and_retrying_are_visible(lab, page, open_chat):
    chat = open_chat()
    for _ in range(4):
        chat.say("word " * 200)
    lab.model.will(Reply("The gist", hold=(hold := threading.Event())), *[Reply("Busy", status=503)] * 2)
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Compact now").click()
    expect(page.get_by_role("dialog")).to_contain_text("files attached")
    assert chat.contents("summary") == []
    press(page, "Compact")
    expect(page.get_by_text("Compacting the conversation").filter(visible=True)).to_have_count(1)
    hold.set()
    page.get_by_text("Compacted here").click()
    expect(page.get_by_text("The gist")).to_be_visible()
    say(page, "more")
    expect(page.locator(".progress")).to_contain_text("Trying again")


def test_the_chat_says_when_no_worker_is_alive(lab, operator, page, monkeypatch):
    (chat := lab.chat(operator)).send(play(call("bank__hold", tag="a")))
    nobody = feed.worker.live_workers().none()
    monkeypatch.setattr(feed, "worker", SimpleNamespace(live_workers=lambda: nobody))
    operator.sign_in(page).goto(f"/chats/{chat.id}/")
    expect(page.locator(".progress")).to_have_text(feed.NO_WORKER)


def test_files_are_chosen_pasted_removed_and_sent(lab, page, open_chat):
    def paste_image():
        page.get_by_label("Message", exact=True).evaluate(
            """(field, bytes) => {
                const clipboardData = new DataTransfer();
                clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png"));
                field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
            }""",
            list(picture()),
        )

    open_chat()
    paste_image()
    expect(page.locator(".composer [role=alert]")).to_contain_text("cannot see images")
    give_sight(lab)
    paste_image()
    with page.expect_file_chooser() as chooser:
        press(page, "Attach files")
    chooser.value.set_files([{"name": name, "mimeType": "text/plain", "buffer": b"Rent: 900"} for name in "ab"])
    expect(page.locator("[data-file]")).to_have_count(3)
    page.reload()
    press(page, "Remove b")
    say(page, "Compare")
    expect(answers(page)).to_have_text("ok")
    expect(page.get_by_alt_text("image.png")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".file > .truncate")).to_have_text(["a"])
    assert len(images_sent(lab)) == 1
    assert lab.model.requests[0]["messages"][0]["content"][-1]["text"].count("Rent: 900") == 1
