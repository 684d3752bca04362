import json

import pytest
import yaml

from sessions.graphs.models import Graph
from sessions.graphs.source import Mistake, fill_from
from tests.support.agents import form_values, html_of
from tests.support.lab import ok

SOURCE = """\
id: flow  # kept
start: ask
nodes:
  - id: ask
    kind: approval
    message: |
      Go on?
  - id: clock
    kind: tool
    tool: system__current_time
edges:
  - {from: ask, to: clock}
output: "{{ nodes.clock.output }}"
"""


def save(person, text, path="_new", **fields):
    return person.browser.post(f"/graphs/{path}/", data={"source": text, **fields})


def text_in(response):
    return html_of(response).select_one("textarea").text.removeprefix("\n")


@pytest.mark.parametrize("text", [SOURCE, "\ufeff" + SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE + "\n\n  \n"])
def test_yaml_as_editors_save_it_gives_the_same_graph(operator, text):
    assert save(operator, text).status_code == 302

    assert ok(operator.api.get("graphs/flow/"))["nodes"] == [
        {"id": "ask", "kind": "approval", "message": "Go on?\n"},
        {"id": "clock", "kind": "tool", "tool": "system__current_time"},
    ]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("system__current_time", "system__nope", 10, "No toolset lists system__nope"),
        ("to: clock", "to: clok", 12, "no node clok"),
        ("nodes.clock", "nodes.gone", 13, "no node gone"),
        ("  - {from: ask, to: clock}\n", "", 8, "cannot be reached"),
        ("start: ask", "start: ask\ncolour: red", 3, "no such field"),
        ("    kind: tool", "\tkind: tool", 9, "tab"),
        ("start: ask", "start: ask\ndescription: [&a x" + ", *a" * 101 + "]", 3, "100"),
        ("id: flow", "id: Bad Id", 1, "id:"),
    ],
)
def test_a_mistake_is_put_at_its_line_and_the_text_is_kept(operator, old, new, line, words):
    response = save(operator, text := SOURCE.replace(old, new))
    (mistake,) = html_of(response).select("[data-line]")

    assert (int(mistake["data-line"]), words in mistake.text) == (line, True), mistake.text
    assert text_in(response) == text
    assert not Graph.objects.exists()


def test_an_output_with_nothing_after_it_is_missing(lab):
    draft = fill_from(Graph(), "start: a\nnodes: [{id: a, kind: approval, message: Go}]\noutput:\n")

    assert draft.mistakes == [Mistake(3, "output: This field is required.")]


def test_the_first_draft_is_a_valid_graph_and_a_check_saves_nothing(operator):
    text = text_in(operator.browser.get("/graphs/_new/"))

    assert "No problems" in save(operator, text, check="yes").text
    assert not Graph.objects.exists()


def test_comments_last_until_the_graph_is_changed_some_other_way(operator):
    save(operator, SOURCE)
    assert text_in(operator.browser.get("/graphs/flow/")) == SOURCE

    operator.api.patch("graphs/flow/", json={"output": "no"})
    save(operator, text_in(operator.browser.get("/graphs/flow/")), "flow")

    assert (Graph.objects.get().output, Graph.objects.get().version) == ("no", 2)


def opened(person):
    return form_values(person.browser.get("/graphs/flow/"), ".graph-editor")["opened_with"]


@pytest.mark.parametrize("as_json", [False, True])
def test_settings_that_someone_else_changed_meanwhile_are_kept(operator, as_json):
    save(operator, SOURCE)
    before = opened(operator)
    save(operator, SOURCE.replace("Go on?", "Sure?  # theirs") + "min_role: operator\n", "flow")
    mine = SOURCE.replace("edges:", "# mine\nedges:") + "description: Asks first\n"

    assert save(operator, json.dumps(yaml.safe_load(mine)) if as_json else mine, "flow", opened_with=before).is_redirect

    graph = Graph.objects.get()
    assert (graph.min_role, graph.description, graph.nodes[0]["message"][:5]) == ("operator", "Asks first", "Sure?")
    assert as_json or "# mine\nedges:" in text_in(operator.browser.get("/graphs/flow/"))


def test_a_setting_that_both_changed_is_held_back_and_a_version_can_be_restored(operator):
    save(operator, SOURCE)
    before = opened(operator)
    operator.api.patch("graphs/flow/", json={"output": "theirs"})

    held = save(operator, SOURCE.replace("clock.output", "ask.output"), "flow", opened_with=before)

    assert "output was changed meanwhile to “theirs”" in html_of(held).select_one("[role=alert]").text
    assert "ask.output" in text_in(held)
    assert html_of(operator.browser.get("/graphs/flow/versions/")).select_one("ins").text == "theirs"
    operator.browser.post("/graphs/flow/versions/1/restore/", data={"replaces": 2})
    assert (Graph.objects.get().output, Graph.objects.get().version) == ("{{ nodes.clock.output }}", 3)


def test_neither_a_member_nor_anyone_on_a_managed_graph_can_edit(operator, member):
    save(operator, SOURCE)
    edited = SOURCE.replace("Go on?", "Stop?")
    assert html_of(member.browser.get("/graphs/flow/")).select_one("textarea").has_attr("readonly")
    assert save(member, edited, "flow").status_code == 403

    Graph.objects.update(managed_by="pack")

    assert "managed by the harness pack" in html_of(save(operator, edited, "flow")).select_one("[role=alert]").text
    assert Graph.objects.get().version == 1
