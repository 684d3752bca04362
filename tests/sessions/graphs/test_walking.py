import json

import pytest

from agents.runs.models import Run
from tests.support.graphs import agent, approval, each, graph, hold, pay, start, walk
from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def paid(lab):
    return [amount for name, amount in lab.bank.ran if name == "pay"]


def retry(operator, run):
    ok(operator.api.post(f"runs/{run['id']}/retry/"))
    return settled(operator, run["id"])


def test_outputs_flow_along_edges_and_keep_their_types(lab, operator):
    lab.agent()
    nodes = [pay("first", "{{ input.amount }}"), agent("second", "Was it {{ nodes.first.output }}? {{ input.note }}")]
    output = {"said": "{{ nodes.second.output }}", "all": "{{ input }}", "map": "{{ {'a': {'b': '}}'}} }}"}
    given = {"amount": 7, "note": "{{ 1 + 1 }}"}
    run = walk(operator, graph(nodes, ["first second"], output), given)

    assert run["output"] == {"said": "ok", "all": given, "map": {"a": {"b": "}}"}}}
    assert lab.model.requests[0]["messages"][-1]["content"] == "Was it paid 7? {{ 1 + 1 }}"
    assert run["usage"]["output_tokens"] == 1


def test_branches_run_side_by_side_and_a_join_waits_for_those_not_skipped(lab, operator):
    nodes = [pay("top", 0), hold("left"), hold("right"), pay("quick", 1), pay("never", 2), pay("join", 3)]
    edges = ["top left", "top right", "top quick", "top never false"]
    edges += [f"{name} join" for name in ("left", "right", "quick", "never")]
    output = ["{{ nodes.never.output }}", "{{ has(nodes.never) }}", "{{ has(nodes.left) }}"]
    run_id = start(operator, graph(nodes, edges, output))
    eventually(lambda: len(lab.bank.ran) == 4)
    lab.bank.release.set()

    assert settled(operator, run_id)["output"] == [None, False, True]
    assert paid(lab) == [0, 1, 3]


@pytest.mark.parametrize("exit_from", ["count", "work"])
def test_a_join_after_a_loop_waits_for_the_loop_to_end(lab, operator, exit_from):
    next_number = "{{ !has(nodes.count) ? 1 : nodes.count.output == 'paid 1' ? 2 : 3 }}"
    nodes = [pay("top", 0), pay("count", next_number), pay("work", 10), pay("side", 20), pay("join", 30)]
    going, done = "nodes.count.output != 'paid 3'", "nodes.count.output == 'paid 3'"
    loop = [f"count work {going}", "work count"] if exit_from == "count" else ["count work", f"work count {going}"]
    run = walk(operator, graph(nodes, ["top count", "top side", *loop, f"{exit_from} join {done}", "side join"]))

    assert run["status"] == "completed"
    assert [amount for amount in paid(lab) if amount not in (10, 20)] == [0, 1, 2, 3, 30]


def test_a_loop_is_stopped_by_the_cap_on_steps(lab, operator):
    run = walk(operator, graph([pay("again", 1)], ["again again"], max_steps=4))

    assert (run["error"]["code"], paid(lab)) == ("max_steps", [1] * 4)


def test_an_answer_that_misses_the_schema_is_asked_for_again(lab, operator):
    lab.agent()
    lab.model.will("words", '{"n": "x"}', '```json\n{"n": 4}\n```')
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    run = walk(operator, graph([agent("count", "Count", output_schema=schema)], output="{{ nodes.count.output.n }}"))

    assert run["output"] == 4
    assert "'x' is not of type 'integer'" in lab.model.requests[2]["messages"][-1]["content"]


def test_an_agent_that_keeps_missing_the_schema_fails_the_run_until_a_retry(lab, operator):
    lab.agent()
    run = walk(
        operator, graph([agent("count", "Count", output_schema={"type": "integer"})], output="{{ nodes.count.output }}")
    )
    assert (run["error"]["code"], len(lab.model.requests)) == ("output_schema", 3)

    lab.model.will("5")
    assert retry(operator, run)["output"] == 5


def test_a_map_keeps_its_order_and_its_limit(lab, operator):
    item = {"kind": "tool", "tool": "bank__hold", "arguments": {"tag": "{{ input.prefix + item }}"}}
    definition = graph([each("all", "input.tags", item, max_parallel=2)], output="{{ nodes.all.output }}")
    run_id = start(operator, definition, {"prefix": "t", "tags": list("abcde")})
    eventually(lambda: len(lab.bank.ran) == 2)
    assert (ok(operator.api.get(f"runs/{run_id}/?wait=0.2"))["status"], len(lab.bank.ran)) == ("waiting", 2)
    lab.bank.release.set()

    assert settled(operator, run_id)["output"] == [f"held t{tag}" for tag in "abcde"]


@pytest.mark.parametrize(
    ("given", "output", "words"),
    [
        ([], [], ""),
        ([[1], [2, 3]], [["paid 1"], ["paid 2", "paid 3"]], ""),
        (5, None, "not a list"),
        ([0] * 2001, None, "2,000"),
    ],
)
def test_what_a_map_may_go_over(lab, operator, given, output, words):
    inner = each("", "item", pay("", "{{ item }}"))
    run = walk(operator, graph([each("all", "input", inner)], output="{{ nodes.all.output }}"), given)

    assert run["output"] == output
    assert words in (run["error"] or {"detail": ""})["detail"]


def test_an_approval_node_parks_and_a_rejection_fails_the_run(lab, operator):
    run = walk(operator, graph([approval("check", "Pay {{ input }}?"), pay("pay", 1)], ["check pay"]), 9)
    (item,) = open_items(operator, run["id"])
    assert (run["status"], item["kind"], item["question"]) == ("parked", "approval", "Pay 9?")
    ok(decide(operator, item, "reject", reason="No budget"))

    run = settled(operator, run["id"])
    assert (run["error"]["code"], "No budget" in run["error"]["detail"], paid(lab)) == ("rejected", True, [])
    assert retry(operator, run)["status"] == "parked"
    ok(decide(operator, *open_items(operator, run["id"])))
    assert (settled(operator, run["id"])["status"], paid(lab)) == ("completed", [1])


def test_a_condition_routes_a_rejection_and_a_plain_edge_does_not(lab, operator):
    nodes = [approval("check"), pay("plain", 1), pay("refused", 2)]
    run = walk(operator, graph(nodes, ["check plain", "check refused !nodes.check.output"], "{{ nodes.check.output }}"))
    ok(decide(operator, *open_items(operator, run["id"]), "reject"))

    assert (settled(operator, run["id"])["output"], paid(lab)) == (False, [2])


def test_a_tool_node_passes_the_gate(lab, operator):
    lab.policy(rules=[{"when": "args.amount > 5", "action": "block"}])
    run = walk(operator, graph([pay("small", 1), pay("large", 9)], ["small large"]))
    assert (run["status"], paid(lab)) == ("parked", [])
    ok(decide(operator, *open_items(operator, run["id"])))

    assert ("blocked" in settled(operator, run["id"])["error"]["detail"], paid(lab)) == (True, [1])


def test_a_failure_lets_calls_beside_it_finish_and_retry_repeats_no_finished_node(lab, operator):
    lab.agent()
    lab.model.will(Reply("down", status=400))
    nodes = [pay("top", 0), hold("slow"), approval("check"), agent("flaky", "hi"), pay("join", 1)]
    edges = [f"top {name}" for name in ("slow", "check", "flaky")] + [
        f"{name} join" for name in ("slow", "check", "flaky")
    ]
    run_id = start(operator, graph(nodes, edges))
    eventually(lambda: ("hold", "slow") in lab.bank.ran and lab.model.requests)
    lab.bank.release.set()

    eventually(lambda: settled(operator, run_id)["status"] == "failed")
    run = settled(operator, run_id)
    assert ("At flaky" in run["error"]["detail"], lab.bank.interrupted) == (True, [])
    retry(operator, run)
    ok(decide(operator, *open_items(operator, run_id)))
    assert settled(operator, run_id)["status"] == "completed"
    assert lab.bank.ran == [("pay", 0), ("hold", "slow"), ("pay", 1)]


def test_retry_of_a_map_runs_only_the_items_that_are_left(lab, operator):
    lab.agent()
    lab.model.will("a", Reply("down", status=400), "b", "c")
    run = walk(
        operator,
        graph([each("all", "[1, 2, 3]", agent("", "{{ item }}"), max_parallel=1)], output="{{ nodes.all.output }}"),
    )
    assert "item 2" in run["error"]["detail"]

    assert retry(operator, run)["output"] == ["a", "b", "c"]


def test_retrying_a_node_whose_outcome_is_unknown_asks_first(lab, operator):
    run = walk(operator, graph([pay("wire", 1) | {"tool": "bank__wire"}]))

    assert (run["status"], retry(operator, run)["status"], lab.bank.ran) == ("failed", "parked", [("wire", 1)])


def test_a_graph_that_holds_itself_stops_at_the_depth_limit(lab, operator, settings):
    settings.PRIMER_MAX_INVOCATION_DEPTH = 2
    run = walk(operator, graph([pay("top", 1), {"id": "deeper", "kind": "graph", "graph": "flow"}], ["top deeper"]))

    assert ("depth limit" in run["error"]["detail"], paid(lab)) == (True, [1] * 3)


def test_a_session_keeps_the_nested_graph_that_it_started_with(lab, operator):
    operator.create("graphs/", **graph([pay("old", 1)], id="inner", output="{{ input }} old"))
    nodes = [approval("check"), {"id": "sub", "kind": "graph", "graph": "inner", "input": "{{ input }}"}]
    run = walk(operator, graph(nodes, ["check sub"], "{{ nodes.sub.output }}"), "the")
    ok(operator.api.patch("graphs/inner/", json={"output": "new"}))
    ok(decide(operator, *open_items(operator, run["id"])))

    assert settled(operator, run["id"])["output"] == "the old"


def test_an_agent_invokes_a_graph_in_a_session_and_not_in_a_chat(lab, operator):
    write = {"id": "write", "kind": "tool", "tool": "workspace__write", "arguments": {"path": "a", "content": "done"}}
    operator.create("graphs/", **graph([approval("check"), write], ["check write"], {"got": "{{ input }}"}))
    script = play(call("workspace_ext__invoke_graph", graph_id="flow", input=3), {"echo": True})
    refused = lab.chat(operator, tools=["workspace_ext__invoke_graph"]).say(script)
    assert (call_statuses(refused), "only in a workspace session" in refused["output"]) == (["failed"], True)

    session = start_session(operator, agent="helper", input=script)
    assert settled(operator, session.first_run)["status"] == "parked"
    ok(decide(operator, *open_items(operator, session.first_run)))
    assert settled(operator, session.first_run)["output"] == '{"got": 3}'
    assert operator.api.get(f"workspaces/{session.read()['workspace']}/files/a").text == "done"


def test_an_invoked_graph_nests_under_the_session_and_its_agents_question_parks_it(lab, operator, member):
    lab.agent(tools=["workspace_ext__invoke_graph", "system__ask_user"])
    operator.create("graphs/", **graph([agent("ask", "{{ input }}")], output="{{ nodes.ask.output }}"))
    asking = play(call("system__ask_user", question="Which?"), {"echo": True})
    script = play(call("workspace_ext__invoke_graph", graph_id="flow", input=asking), {"echo": True})
    session = start_session(member, agent="helper", input=script)

    assert (settled(member, session.first_run)["status"], session.read()["status"]) == ("parked", "waiting")
    (node,) = ok(member.api.get(f"{session.path}nodes/"))["results"]
    assert (node["status"], ok(member.api.get(f"runs/{node['walk']}/"))["parent"]) == ("parked", session.first_run)
    (item,) = open_items(member, session.first_run)
    ok(member.api.post(f"inbox/{item['id']}/answer/", json={"answer": "That one"}))
    assert settled(member, session.first_run)["output"] == "That one"
    assert len(ok(member.api.get("sessions/"))["results"]) == 1


def test_roles_hold_for_a_graph_and_for_the_agents_in_it(lab, operator, member):
    lab.agent(min_role="operator")
    operator.create("graphs/", **graph([agent("ask", "hi")]))
    session = start_session(member, graph="flow", input=None)

    assert "operator role" in settled(member, session.first_run)["error"]["detail"]
    ok(operator.api.patch("graphs/flow/", json={"min_role": "operator"}))
    (refusal,) = ok(member.api.post("sessions/", json={"graph": "flow", "input": 1}), 403)["errors"]
    assert refusal["detail"] == "The graph flow needs the operator role."


def test_a_graphs_session_takes_no_message_and_can_be_cancelled_and_deleted(lab, operator):
    operator.create("graphs/", **graph([each("all", "[1, 2]", approval(""))]))
    session = start_session(operator, graph="flow", input=1)
    eventually(lambda: len(open_items(operator, session.first_run)) == 2)

    assert operator.api.post(f"{session.path}messages/", json={"content": "hi"}).status_code == 409
    assert [node["node"] for node in ok(operator.api.get(f"{session.path}nodes/"))["results"]] == ["all", "", ""]
    ok(operator.api.post(f"{session.path}cancel/"))
    assert open_items(operator, session.first_run) == []
    assert operator.api.delete(session.path).status_code == 204


def test_what_was_done_during_a_pause_is_not_done_again_by_a_retry(lab, operator):
    nodes = [pay("top", 0), hold("slow"), approval("given"), approval("dropped", "Drop me")]
    flow = operator.create(
        "graphs/", **graph(nodes, ["top slow", "top given", "top dropped"], "{{ nodes.slow.output }}")
    )
    session = start_session(operator, graph=flow["id"], input=None)
    eventually(lambda: len(lab.bank.ran) == 2 and len(open_items(operator, session.first_run)) == 2)
    items = {item["question"]: item for item in open_items(operator, session.first_run)}
    ok(operator.api.post(f"{session.path}pause/"))
    lab.bank.release.set()
    ok(decide(operator, items["Go on?"]))
    eventually(lambda: not Run.objects.filter(status__in=["queued", "running"]).exists())
    ok(operator.api.post(f"runs/{items['Drop me']['run']}/cancel/"))
    assert settled(operator, session.first_run)["status"] == "failed"

    ok(operator.api.post(f"runs/{session.first_run}/retry/"))
    ok(operator.api.post(f"{session.path}resume/"))
    (asked_again,) = eventually(lambda: open_items(operator, session.first_run))
    ok(decide(operator, asked_again))

    assert (asked_again["question"], settled(operator, session.first_run)["output"]) == ("Drop me", "held slow")
    assert lab.bank.ran == [("pay", 0), ("hold", "slow")]


def test_two_edges_back_that_both_hold_start_the_node_once(lab, operator):
    edges = ["work check !has(nodes.check)", "check work true", "check work 1 < 2"]

    assert walk(operator, graph([pay("work", 1), pay("check", 2)], edges))["status"] == "completed"
    assert paid(lab) == [1, 2, 1]


def test_a_value_that_is_only_named_comes_through_unchanged(lab, operator):
    order = dict.fromkeys("zebra-mux", 10**30 + 1)
    run = walk(operator, graph([pay("a", 1)], output="Order: {{ input.order }}"), {"order": order})

    assert run["output"] == f"Order: {json.dumps(order)}"


def test_what_a_live_run_will_still_need_cannot_be_deleted(lab, operator):
    lab.agent()
    operator.create("graphs/", **graph([agent("a", "Hi")], output="{{ nodes.a.output }}", id="inner"))
    nodes = [approval("ask"), {"id": "then", "kind": "graph", "graph": "inner"}]
    run = walk(operator, graph(nodes, ["ask then"], "{{ nodes.then.output }}"))
    for name in ("inner", "flow"):
        ok(operator.api.put(f"graphs/{name}/", json=graph([pay("a", 1)], id=name)))

    for path in ("agents/helper/", "graphs/inner/"):
        assert run["id"] in ok(operator.api.delete(path), 409)["errors"][0]["detail"]
    ok(decide(operator, open_items(operator, run["id"])[0]))
    assert settled(operator, run["id"])["output"] == "ok"
    assert operator.api.delete("agents/helper/").status_code == 204


def test_retry_goes_on_inside_a_graph_that_a_tool_node_invoked(lab, operator):
    operator.create("graphs/", **graph([pay("a", 1), approval("ask")], ["a ask"], "inner done", id="inner"))
    invoking = {"kind": "tool", "tool": "workspace_ext__invoke_graph", "arguments": {"graph_id": "inner", "input": 1}}
    run = walk(operator, graph([invoking | {"id": "call"}], output="{{ nodes.call.output }}"))
    decide(operator, open_items(operator, run["id"])[0], "reject")
    assert settled(operator, run["id"])["status"] == "failed"

    decide(operator, open_items(operator, retry(operator, run)["id"])[0])

    assert (settled(operator, run["id"])["output"], paid(lab)) == ("inner done", [1])
