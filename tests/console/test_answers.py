"""How a stored answer is rendered."""

import pytest

from primer_site.core import markdown
from tests.console.pages import parse, texts
from tests.support import graphs
from tests.support.lab import settled, start_session
from tests.support.model_server import Reply, call


def table(rows, tag="a"):
    return f"|{tag}|b|c|\n|-|-|-|\n" + "".join(f"|row {number}|x|y|\n" for number in range(rows))


@pytest.fixture
def shown(lab, member):
    def answered(text):
        lab.model.will(text)
        (chat := lab.chat(member)).say("Go")
        return parse(member.browser.get(f"/chats/{chat.id}/")).select_one(".assistant .prose")

    return answered


def test_formulas_are_set_as_maths(shown):
    inline = [r"\(a_1 * b_2 * c\)", "$a_1$", r"\(50% \iff x\)"]
    blocks = [
        "$$a_1$$",
        "So\n$$\na\n- b\n=\nc\n$$",
        r"\[ x \tag{2} \]",
        "- one\n  \\[\n  a \\\\ b\n  \\]",
        "```math\nx\n```",
    ]
    prose = shown("\n\n".join([*inline, *blocks, r"$$\begin{cases}1 & \text{<b>}\end{cases}$$"]))

    assert [each.get("display") for each in prose.select("math")] == [None] * 3 + ["block"] * 6
    assert [each.text for each in prose.select("math")][:3] == ["a1∗b2∗c", "a1", "50%⟺x"]
    assert prose.select("em, h1, b, code, [style]") == []


def test_what_only_looks_like_maths_stays_text(shown):
    lines = ["$5 and $6", "from $5-$6", "$HOME/$USER", "US$5 or 6$", "${a}/${b}", "$$ and $", "costs $5, or 4 $"]
    lines += ["$10 (10$ in Quebec)", "Between $5 and 10$.", "$4; 5$", "Luigi ($$) and Mario ($$)", "a [$] b [$]"]
    prose = shown("\n\n".join([*lines, r"\[1\] \$x$ `$x$`", r"\(\nosuch{<b>}\)", r"$\def\a#1{\a{#1#1}}\a x$"]))

    assert prose.select("math") == []
    assert [each.text for each in prose.select("p")][:-1] == [*lines, "[1] $x$ $x$", r"\nosuch{<b>}"]


def test_a_line_break_in_a_cell_is_the_only_html(shown):
    prose = shown("|a<BR/>b|\n|-|\n|c<br>d<br />**e<br>f** `<br>` <b>g</b>|\n\nSay <br> for that")

    assert [len(cell.select("br")) for cell in prose.select("th, td")] == [1, 3]
    assert (prose.td.text.split()[-2:], prose.p.text) == (["<br>", "<b>g</b>"], "Say <br> for that")


def test_bare_addresses_are_links_and_tasks_have_boxes(shown):
    prose = shown(
        "See https://a.test/x_(1)_y, www.example.com. Not setup.py or [this](out.csv).\n\n- [x] a\n- [ ] b\n- c"
    )

    assert [link.get("href") for link in prose.select("a")] == [
        "https://a.test/x_(1)_y",
        "https://www.example.com",
        None,
    ]
    assert [box.has_attr("checked") for box in prose.select("li > input[disabled]")] == [True, False]


def test_an_answer_is_rendered_once_and_only_the_start_of_a_huge_one(lab, member, monkeypatch):
    chat, parsed, render = lab.chat(member), [], markdown._parser.render
    for text in (table(20, "once"), table(2_000, "once"), "|" * 600 + "\n" + "|-" * 599 + "\n" + "once\n" * 500):
        lab.model.will(text)
        chat.say("Go")
    monkeypatch.setattr(markdown._parser, "render", lambda text, env: parsed.append(text) or render(text, env))

    for path in (f"/transcripts/{chat.id}/changes/", f"/chats/{chat.id}/", f"/chats/{chat.id}/"):
        page = member.browser.get(path)

    assert len(parsed) == 3
    cells = [len(prose.select("td")) for prose in parse(page).select(".entries .prose")]
    assert cells[0] == 60
    assert max(cells) < markdown.MAX_SHOWN_MARKS
    assert texts(page, ".show-all")[0] == f"Show all {len(table(2_000, 'once')):,} characters"


LINKS = [
    *("out/r%C3%A9%20a.csv", "<./out/ré a.csv>", "/workspace/out/ré%20a.csv", "sandbox:/workspace/out/ré%20a.csv"),
    *("sandbox:/mnt/data/out/ré%20a.csv", "sandbox:out/ré%20a.csv", "file:///workspace/out/ré%20a.csv"),
    *("file://out/ré%20a.csv", "out/ré%20a.csv#L2", "out/ré%20a.csv:2", "workspace/out/ré%20a.csv"),
]
WRITE = Reply(**call("workspace__write", path="out/ré a.csv", content="a,b"))


def downloads(person, page, selector):
    responses = [person.browser.get(link["href"]) for link in parse(page).select(selector)]
    return [(each.text, each.headers.get("Content-Disposition", "").partition(";")[0]) for each in responses]


def test_a_link_to_a_file_that_the_agent_wrote_downloads_it(lab, member, operator):
    lab.agent(tools=["workspace__write"])
    lab.model.will(WRITE, " ".join(f"[file]({link})" for link in LINKS))
    session = start_session(member, agent="helper", input="Write")
    settled(member, session.first_run)
    page = member.browser.get(f"/sessions/{session.id}/")

    assert downloads(member, page, ".prose a") == [("a,b", "attachment")] * len(LINKS)
    assert set(downloads(member, page, "#session-output a")) == {("a,b", "attachment")}
    address = f"/transcripts/{session.id}/file/"
    assert operator.browser.get(address, params={"link": LINKS[0]}).status_code == 404
    assert "path=out" in member.browser.get(address, params={"link": "out/"}).headers["Location"]
    for link in ("gone.csv", "../out/ré a.csv", "a%00b"):
        assert "does not hold it" in texts(member.browser.get(address, params={"link": link}), "[data-reason]")[0]


def test_a_graphs_nodes_and_output_link_to_files_too(lab, operator):
    lab.agent(tools=["workspace__write"])
    lab.model.will(WRITE, f"[file]({LINKS[0]})")
    operator.create(
        "graphs/", **graphs.graph([graphs.agent("write", "Go")], output={"said": "{{ nodes.write.output }}"})
    )
    session = start_session(operator, graph="flow", input="")
    settled(operator, session.first_run)

    node, page = (operator.browser.get(f"/sessions/{session.id}/{rest}") for rest in ("nodes/write/", ""))
    assert downloads(operator, node, ".prose a, a.file") == [("a,b", "attachment")] * 2
    assert downloads(operator, page, "#session-output a") == [("a,b", "attachment")]
