import json

import pytest

from sessions.models import Session
from tests.support.agents import form_values, html_of
from tests.support.graphs import agent, approval, each, graph, pay
from tests.support.lab import decide, open_items, settled, start_session
from tests.support.model_server import Reply


def listed(person, **query):
    return [link.text.strip() for link in html_of(person.browser.get("/sessions/", params=query)).select("tbody a")]


def states(person, session):
    drawing = html_of(person.browser.get(f"/{session.path}")).select_one("#session-walk")["data-drawing"]
    return {node["id"]: node["state"] for node in json.loads(drawing)["nodes"]}


def ended(person, **fields):
    session = start_session(person, **fields)
    settled(person, session.first_run)
    return session


def test_the_list_filters_and_shows_only_ones_own(lab, operator, member):
    lab.agent()
    operator.create("graphs/", **graph([approval("ask")]))
    ended(operator, agent="helper", input="Hi")
    ended(operator, graph="flow", input=None)

    assert listed(operator) == ["flow", "helper"]
    assert listed(operator, status="waiting") == listed(operator, graph="flow") == ["flow"]
    assert listed(operator, agent="helper") == listed(operator, q="help") == ["helper"]
    assert listed(member) == []


@pytest.mark.parametrize(("typed", "given"), [('{"a": [1]}', {"a": [1]}), ("two\r\nlines", "two\nlines"), ("", "")])
def test_the_form_reads_a_graphs_input_and_starts_one_session_if_sent_twice(lab, operator, typed, given):
    operator.create("graphs/", **graph([approval("ask")]))
    for _ in range(2):
        response = operator.browser.post(
            "/sessions/new/", data={"target": "graph:flow", "input": typed, "submission": "t"}
        )

    session = Session.objects.get()
    settled(operator, session.run_id)
    assert (session.input, response.headers["Location"]) == (given, session.get_absolute_url())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"target": "graph:flow", "input": "{oops"}, "not JSON"),
        ({"target": "agent:helper", "input": " "}, "blank"),
        ({"target": "agent:secret", "input": "Hi"}, "valid choice"),
        ({"target": "agent:helper", "input": "Hi", "workspace": "theirs"}, "valid choice"),
    ],
)
def test_the_form_says_why_it_starts_nothing(lab, operator, member, fields, words):
    lab.agent()
    lab.agent("secret", min_role="operator")
    operator.create("graphs/", **graph([approval("ask")]))
    operator.create("workspaces/", id="theirs")

    assert words in html_of(member.browser.post("/sessions/new/", data=fields)).select_one("main form").text
    assert not Session.objects.exists()


def test_the_page_shows_the_output_as_text_and_the_version_in_use(lab, operator):
    lab.agent()
    lab.model.will(Reply("<b>bold</b>", output_tokens=7))
    session = ended(operator, agent="helper", input="Hi")
    operator.api.patch("agents/helper/", json={"description": "Edited"})

    html = html_of(operator.browser.get(f"/{session.path}"))
    facts = " ".join(html.select_one("#session-facts").text.split())

    assert html.select_one("#session-output pre").text.strip() == "<b>bold</b>"
    assert "helper, version 1 (the newest is 2)" in facts
    assert " 7 out" in facts


def test_the_drawing_follows_each_node(lab, operator):
    nodes = [pay("first", 1), approval("ask"), pay("never", 2), pay("last", 3)]
    operator.create("graphs/", **graph(nodes, ["first ask", "first never false", "ask last"]))
    session = ended(operator, graph="flow", input=None)
    assert states(operator, session) == {"first": "completed", "ask": "parked", "never": "skipped", "last": "pending"}

    decide(operator, open_items(operator, session.first_run)[0], "reject")
    settled(operator, session.first_run)

    assert states(operator, session)["ask"] == "rejected"


def test_a_node_whose_input_has_no_value_is_drawn_as_failed(lab, operator):
    operator.create("graphs/", **graph([pay("a", 1), pay("b", "{{ input.sum }}"), pay("c", 3)], ["a b", "b c"]))
    session = ended(operator, graph="flow", input={})

    assert states(operator, session) == {"a": "completed", "b": "failed", "c": "pending"}
    assert "There is no key sum" in operator.browser.get(f"/{session.path}nodes/b/").text


def test_the_list_of_workspaces_says_what_last_ran_in_each(lab, member):
    lab.agent()
    ended(member, agent="helper", input="Hi")
    member.create("workspaces/", id="unused")

    rows = html_of(member.browser.get("/workspaces/")).select("tbody tr")

    assert ["helper" in row.text for row in rows] == [False, True]


def test_a_maps_item_has_its_own_panel_and_nobody_else_reads_a_session(lab, operator, admin):
    lab.agent()
    operator.create("graphs/", **graph([each("all", "input", agent("", "Greet {{ item }}"))]))
    session = ended(operator, graph="flow", input=["Ann", "Bo"])
    item = html_of(operator.browser.get(f"/{session.path}nodes/all/")).select("li a")[1]["href"]

    assert html_of(operator.browser.get(item)).select_one(".entry.user .bubble").text.strip() == "Greet Bo"
    for path in (f"/{session.path}", f"/{session.path}nodes/all/", item):
        assert admin.browser.get(path).status_code == 404
    assert admin.browser.post(f"/{session.path}delete/").status_code == 404


@pytest.mark.parametrize("is_made_anew", [False, True])
def test_start_another_chooses_nothing_once_the_graph_has_been_deleted(lab, operator, is_made_anew):
    lab.agent()
    operator.create("graphs/", **(flow := graph([pay("pay", 1)])))
    session = start_session(operator, graph="flow", input="For the graph")
    settled(operator, session.first_run)
    assert operator.api.delete("graphs/flow/").is_success
    if is_made_anew:
        operator.create("graphs/", **flow)

    page = operator.browser.get(address := f"/sessions/new/?like={session.id}")

    assert "The graph flow has been deleted." in page.text
    assert ((values := form_values(page, ".form-panel"))["target"], values["input"]) == ([""], ["For the graph"])
    assert form_values(operator.browser.post(address, data=values), ".form-panel")["target"] == [""]
