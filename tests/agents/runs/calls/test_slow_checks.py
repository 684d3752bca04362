"""Checking a call can be made slow by a schema, a rule or the arguments. That must cost nobody else anything."""

import pytest
from django.db import connection

from primer_site.core.runtime import time_limits
from tests.support import graphs
from tests.support.lab import call_statuses, decide, ok, open_items
from tests.support.model_server import Reply
from tests.support.registries import offer_toolset
from tests.support.waiting import eventually
from toolsets.contract import Result, Tool
from toolsets.schemas import validation

# Neither `re` nor `regex` finishes this one on RUNAWAY.
BACKTRACKING, RUNAWAY = "^(a|aa)+$", "a" * 60 + "!"


class Checked:
    """The toolset `strict`, with one tool of any schema."""

    id = "strict"

    def __init__(self):
        self.schema, self.got = {}, []

    def tools(self):
        return [Tool(self.id, "take", "Takes it.", {"type": "object"} | self.schema)]

    async def call(self, name, arguments, context):
        self.got.append(arguments)
        return Result("taken")


@pytest.fixture
def strict(lab, member, monkeypatch):
    toolset = Checked()
    offer_toolset(monkeypatch, toolset)
    chat = lab.chat(member, tools=["strict__take"])

    def take(schema, *arguments):
        toolset.schema = schema
        lab.model.will(Reply(calls=[("strict__take", each) for each in arguments]))
        return chat.say("Go")

    toolset.take = take
    return toolset


@pytest.fixture
def time_given(monkeypatch):
    """The seconds that each piece of bounded work was given, inside write transactions and outside them."""
    spent, outcome = {True: [], False: []}, time_limits.Task.outcome

    def measured(task, seconds):
        spent[connection.in_atomic_block].append(seconds)
        return outcome(task, seconds)

    monkeypatch.setattr(time_limits.Task, "outcome", measured)
    yield spent
    assert max(spent[True]) <= time_limits.IN_TRANSACTION_SECONDS


def test_a_key_that_makes_a_pattern_backtrack_is_refused(strict, time_given):
    schema = {"patternProperties": {"^([a-z0-9]+_?)+$": {}, BACKTRACKING: {}}, "additionalProperties": False}

    run = strict.take(schema, {"customerbillingaddresslines-1": 1}, {RUNAWAY: 1}, {"fine_name": 1})

    assert (call_statuses(run), strict.got) == (["failed", "failed", "succeeded"], [{"fine_name": 1}])


@pytest.mark.parametrize(
    "schema",
    [
        {"unevaluatedProperties": False, "patternProperties": {BACKTRACKING: {}}},
        {"propertyNames": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": BACKTRACKING}},
        {
            "$ref": "#/$defs/a0",
            "$defs": {f"a{n}": {"anyOf": [{"$ref": f"#/$defs/a{n + 1}"}] * 2} for n in range(40)} | {"a40": False},
        },
    ],
)
def test_no_keyword_runs_without_a_limit(strict, schema, monkeypatch):
    monkeypatch.setattr(time_limits, "LIMIT_SECONDS", 0.2)

    assert "took too long" in strict.take(schema, {RUNAWAY: 1})["tool_calls"][0]["result"]


def test_thousands_of_distinct_objects_pass_unique_items_and_a_repeat_does_not(strict, time_given):
    rows = [{"id": number, "tags": [True]} for number in range(2500)]
    schema = {"properties": {"rows": {"uniqueItems": True, "items": {"properties": {"id": {"type": "number"}}}}}}

    run = strict.take(schema, {"rows": [*rows, {"id": 0, "tags": [1]}]}, {"rows": [*rows, {"tags": [True], "id": 7.0}]})

    assert call_statuses(run) == ["succeeded", "failed"]


def test_the_calls_of_a_step_share_one_time_limit_outside_the_transaction(strict, time_given, monkeypatch):
    monkeypatch.setattr(time_limits, "LIMIT_SECONDS", 0.3)

    run = strict.take({"properties": {"a": {"pattern": BACKTRACKING}}}, *[{"a": RUNAWAY}] * 30, {"b": 1})

    assert call_statuses(run) == ["failed"] * 30 + ["succeeded"]
    assert time_given[False][-10:] == [time_limits.LEAST_SECONDS] * 10


SLOW_RULE = "args.rows.all(x, args.rows.all(y, x + y >= 0))"


def test_a_slow_rule_is_evaluated_outside_the_transaction_for_a_call_and_for_its_approval(
    lab, strict, operator, time_given
):
    lab.policy("take", "allow", "strict", rules=[{"when": SLOW_RULE, "action": "ask"}])
    run = strict.take({}, {"rows": list(range(300))})

    ok(decide(operator, open_items(operator, run["id"])[0], arguments={"rows": list(range(301))}))

    assert len(eventually(lambda: strict.got)[0]["rows"]) == 301
    assert len(time_given[False]) == 3


def test_a_graphs_slow_expressions_and_schema_are_worked_out_outside_the_transaction(lab, operator, time_given):
    lab.agent()
    schema = {"type": "string", "pattern": BACKTRACKING}
    nodes = [graphs.pay("first", 1), graphs.agent("ask", "Go", output_schema=schema)]
    lab.model.will(f'"{RUNAWAY}"', '"aa"')
    flow = graphs.graph(nodes, [f"first ask {SLOW_RULE.replace('args', 'input')}"], "{{ nodes.ask.output }}")

    assert graphs.walk(operator, flow, {"rows": list(range(300))})["output"] == "aa"
    assert len(time_given[False]) == 2


def test_a_triggers_slow_input_is_filled_outside_the_transaction(lab, operator, time_given):
    lab.agent()
    operator.create(
        "triggers/",
        id="t",
        kind="webhook",
        secret="s",
        agent="helper",
        input=f"{{{{ {SLOW_RULE.replace('args', 'body')} }}}}",
    )

    session = ok(operator.api.post("triggers/t/fire/", json={"body": {"rows": list(range(300))}}), 202)["session"]

    assert (ok(operator.api.get(f"sessions/{session}/"))["input"], len(time_given[False])) == (True, 1)


def test_a_null_for_an_optional_argument_is_left_out_unless_the_schema_allows_it(strict):
    inner = {"type": "object", "properties": {"zip": {"type": "string"}, "note": {"type": ["string", "null"]}}}
    properties = {"id": {"type": "integer"}, "limit": {"type": "integer"}, "to": {"anyOf": [inner, {"type": "null"}]}}
    schema = {"properties": properties, "required": ["id"]}

    run = strict.take(
        schema, {"id": 1, "limit": None, "to": {"zip": None, "note": None}}, {"id": 2, "to": None}, {"id": None}
    )

    assert call_statuses(run) == ["succeeded", "succeeded", "failed"]
    assert (
        strict.got
        == [{"id": 1, "to": {"note": None}}, {"id": 2, "to": None}]
        == [each["arguments"] for each in run["tool_calls"][:2]]
    )


@pytest.mark.parametrize("draft", [{}, {"$schema": "http://json-schema.org/draft-04/schema#"}])
def test_a_schema_of_draft_4_or_with_a_unicode_class_is_offered_and_still_checked(lab, strict, draft):
    amount = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
    schema = draft | {"properties": {"amount": amount, "name": {"type": "string", "pattern": r"^\p{L}+$"}}}

    run = strict.take(schema, {"amount": 1, "name": "Zoë"}, {"amount": 0}, {"name": "R2"})

    assert call_statuses(run) == ["succeeded", "failed", "failed"]
    assert validation.defect({"type": "object"} | schema) == ""
    offered = lab.model.requests[0]["tools"][0]["function"]["parameters"]["properties"]
    assert (offered["amount"], "pattern" in offered["name"]) == ({"type": "number", "exclusiveMinimum": 0}, False)
