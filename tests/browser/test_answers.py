"""An answer reads the same while it streams as once it is stored."""

import random
import threading

import pytest
from playwright.sync_api import expect

from primer_site.core.markdown import render_markdown
from tests.browser.test_chats import answers, open_chat, press, say  # noqa: F401
from tests.console.test_answers import LINKS, WRITE, table
from tests.support.lab import start_session
from tests.support.model_server import Reply

pytestmark = pytest.mark.browser

BLOCKS = [
    *(r"\(a_1 * b_2\) and $c_1$, not $5 and $6 or \[1\]", "So\n$$\na\n- b\n=\nc\n$$", r"\[ \boxed{x} \]", r"$\nosuch$"),
    *(
        "```math\nx^2\n```",
        "```py\nif a < b:\n\n    pass\n```",
        "|a<br>b|c|\n|:-|-:|\n|`<br>`|$x$ <i>|",
        "> one\n> two",
    ),
    *("- [x] done\n- [ ] to do\n  - [X] below\n- [y] not", "1. one\n\n2. [ ] two\n\n12. three", "# Title", "Title\n=="),
    "https://a.test/__init__.py, (www.example.com/a?b=c) setup.py [www.a.test](www.b.test 'T') <br> **https://b.test**",
    "![chart](out/chart.png) [no](javascript:x) [no](tel:1) [home](/inbox/) " + " ".join(f"[f]({to})" for to in LINKS),
]
LONG = [
    table(400),
    "".join(f"{number}. Item **{number}**\n   - below\n" for number in range(1, 300)),
    "- all in one item\n" + "".join(f"  - [ ] task {number}\n" for number in range(400)),
]
COMPARE = """async (cases) => {
    const { StreamedMarkdown } = await import('/static/runs/streamed_markdown.js');
    const [frame, wait] = [requestAnimationFrame, setTimeout];
    const shape = (node) => node.nodeType === Node.TEXT_NODE ? node.data.trim() : [
        node.nodeName,
        [...node.attributes].map(({ name, value }) => `${name}=${decodeURIComponent(value)}`).sort(),
        [...node.childNodes].map(shape).filter(Boolean),
    ];
    const results = [];
    for (const [text, html, step] of cases) {
        const [streamed, stored] = [document.createElement('div'), document.createElement('div')];
        const markdown = new StreamedMarkdown(document.body.appendChild(streamed), '/file/');
        window.requestAnimationFrame = (render) => render();
        window.setTimeout = (work, ms) => (work.name === 'soon' ? work() : wait(work, ms));
        for (let at = 0; at < text.length; at += step) markdown.add(text.slice(at, at + step));
        [window.requestAnimationFrame, window.setTimeout] = [frame, wait];
        while (streamed.querySelector('[data-formula]')) await new Promise(frame);
        stored.innerHTML = html;
        // Only stored code has colours.
        for (const code of stored.querySelectorAll('pre > code')) code.textContent = code.textContent;
        streamed.normalize();
        results.push([shape(streamed), shape(stored)]);
        streamed.remove();
    }
    return results;
}"""


def test_streamed_and_stored_markdown_are_the_same_elements(page, open_chat):  # noqa: F811
    open_chat()
    chance = random.Random(1)
    cases = [(text, 1) for text in BLOCKS] + [(f"Before\n\n{text}\nAfter", 211) for text in LONG]
    cases += [("\n\n".join(chance.sample(BLOCKS, 5)), chance.randint(1, 30)) for _ in range(25)]

    results = page.evaluate(COMPARE, [(text, render_markdown(text, "/file/"), step) for text, step in cases])

    for (text, _), (streamed, stored) in zip(cases, results, strict=True):
        assert streamed == stored, text


def test_a_huge_answer_stays_whole_for_whoever_watched_it_and_opens_for_others(lab, page, open_chat):  # noqa: F811
    lab.model.will(table(1_500) + "\nSo $x^2$")
    open_chat()
    say(page, "Go")
    expect(answers(page).locator("tr")).to_have_count(1_501)

    page.reload()
    assert answers(page).locator("tr").count() < 600
    page.get_by_role("button", name="Show all").click()
    expect(answers(page).locator("tr")).to_have_count(1_501)
    expect(answers(page).locator("math msup")).to_be_visible()


def test_a_file_is_downloaded_and_a_formula_set_while_the_answer_streams(lab, member, page):
    lab.agent(tools=["workspace__write"])
    lab.model.will(WRITE, Reply(r"[report](sandbox:/workspace/out/ré%20a.csv)\(x^2\) more", hold=threading.Event()))
    member.sign_in(page).goto(f"/sessions/{start_session(member, agent='helper', input='Write').id}/")

    expect(page.locator(".draft math msup")).to_be_visible()
    with page.expect_download() as download:
        page.locator(".draft").get_by_role("link", name="report").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("ré a.csv", "a,b")
