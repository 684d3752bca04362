import pytest
from hypothesis import given
from hypothesis import strategies as st

from primer_site.core.formats.cel import CelError
from primer_site.core.formats.interpolation import Expression, split
from tests.support.graphs import agent, approval, each, graph, pay
from tests.support.lab import ok

A, B = pay("a", 1), pay("b", 2)


@pytest.mark.parametrize(
    ("definition", "attr", "words"),
    [
        (graph([A], start="z"), "start", "no node z"),
        (graph([A], ["a z"]), "edges", "edges[0].to: There is no node z"),
        (graph([A, B]), "nodes", "b cannot be reached"),
        (graph([A, A]), "nodes", "Two nodes"),
        (graph([pay("Bad-id", 1)]), "nodes", "Bad-id"),
        (graph([agent("a", "hi")]), "nodes", "no agent helper"),
        (graph([A | {"tool": "bank__rob"}]), "nodes", "bank__rob"),
        (graph([{"id": "a", "kind": "graph", "graph": "z"}]), "nodes", "no graph z"),
        (graph([A | {"kind": "magic"}]), "nodes", "nodes[0].kind"),
        (graph([A | {"colour": 1}]), "nodes", "nodes[0].colour"),
        (graph([each("a", "[]", {"kind": "approval"})]), "nodes", "nodes[0].node.message"),
        (graph([A, B], ["a b 1 +"]), "edges", "Syntax error"),
        (graph([approval("a", "{{ item }}")]), "nodes", "Unknown variable 'item'"),
        (graph([approval("a", "{{ input")]), "nodes", "never closed"),
        (graph([A], output="{{ nodes.z.output }}"), "output", "no node z"),
        (graph([A], output="{{ nodes['z'].output }}"), "output", "no node z"),
        (graph([pay(f"n{number}", 1) for number in range(201)]), "nodes", "200"),
        (graph([A]) | {"nodes": [5]}, "nodes", "Give an object"),
    ],
)
def test_saving_names_what_is_wrong(lab, operator, definition, attr, words):
    error = ok(operator.api.post("graphs/", json=definition), 400)["errors"][0]

    assert (error["attr"], words in error["detail"]) == (attr, True), error


def test_each_edit_is_a_version_and_what_a_graph_uses_cannot_be_deleted(lab, operator, member):
    lab.agent()
    saved = operator.create("graphs/", **graph([each("a", "input", agent("", "{{ item }}"))]))
    assert ok(operator.api.put("graphs/flow/", json=saved))["version"] == 1
    assert ok(operator.api.patch("graphs/flow/", json={"output": "new"}))["version"] == 2

    assert [each["output"] for each in ok(operator.api.get("graphs/flow/versions/"))["results"]] == ["new", "done"]
    assert member.api.patch("graphs/flow/", json={"output": "mine"}).status_code == 403
    assert "the graph flow" in ok(operator.api.delete("agents/helper/"), 409)["errors"][0]["detail"]
    assert operator.api.delete("graphs/flow/").status_code == 204


@given(st.text("{}'\"\\r a", max_size=30))
def test_the_splitter_refuses_a_template_or_loses_none_of_it(template):
    try:
        parts = split(template)
    except CelError:
        assert "{{" in template
    else:
        joined = "".join("{{" + part.source + "}}" if isinstance(part, Expression) else part for part in parts)
        assert joined.replace(" ", "") == template.replace(" ", "")
