"""Any stored conversation makes a request that each provider accepts. The servers refuse the rest."""

import json

import pytest

from agents.providers.adapters.common.wire_names import wire_names
from agents.providers.events import PromptMessage
from tests.agents.providers.paths import ORDER_SCHEMA, assistant, only, step, user
from tests.support.wire.openai import MistralServer
from tests.support.wire.server import Reply, Use
from toolsets.contract import Tool

AWKWARD = {
    "an empty answer": (user("One"), assistant(""), user("Two"), assistant(" \n"), user("Last")),
    "two user messages": (user("One"), user("Last")),
    "a user message after a result": (user("One"), *step(), user("Last")),
    "two answers": (user("One"), assistant("A"), assistant("B"), *step(), user("Last")),
    "an answer first": (assistant("Welcome"), user("Last")),
    "an empty result": (user("Last"), *step(result="")),
    "another system's call id": (user("Last"), *step(call_id="functions.shop:0|" + "x" * 60)),
    "a call to no tool at all": (user("Last"), *step(tool="")),
}
ADDRESS = {"type": "object", "properties": {"city": {"type": "string", "description": "found through a reference"}}}
SCHEMAS = [
    {"type": "object", "properties": {"to": {"$ref": "#/$defs/Address"}}, "$defs": {"Address": ADDRESS}},
    {"type": "object", "properties": {"name": {"type": "string"}, "parent": {"$ref": "#"}}},
    {"type": "object", "properties": {"a": {"$ref": "https://schemas.invalid/a.json"}, "b": {"$ref": "#/nowhere"}}},
    {
        "type": "object",
        "properties": {"list": {"type": "array"}, "anything": True, "maybe": {"type": ["string", "null"]}},
    },
    {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "additionalProperties": False},
    {"oneOf": [ADDRESS, ORDER_SCHEMA]},
    {"type": "object", "properties": "nonsense", "required": 7},
    {},
]


def test_awkward_histories_are_accepted(path):
    for name, messages in AWKWARD.items():
        assert path.ask(*messages).text == "ok", name
        assert "Last" in path.sent


@pytest.mark.parametrize("kind", ["openai_compatible", "mistral"])
def test_a_server_that_insists_on_alternation_and_short_ids_gets_them(path_to, kind):
    path = path_to(kind, MistralServer)
    for name, messages in AWKWARD.items():
        assert path.ask(*messages).text == "ok", name
    assert len(path.server.objections) == len(set(path.server.objections)), "a refusal was not remembered"


def test_two_user_messages_stay_two_where_the_server_allows_it(tuned):
    tuned.ask(user("One"), assistant(""), user("Two"))
    assert [message["content"] for message in tuned.server.requests[0]["messages"]] == ["One", "Two"]


def test_past_calls_stay_calls_for_an_agent_with_no_tools(path):
    path.ask(user("One"), *step(tool="my.shop__status"), assistant("Shipped."), user("Thanks"), tools=())
    assert '"shipped"' in path.sent
    assert any(
        f'"{key}"' in path.sent for key in ("tool_calls", "tool_use", "toolUse", "function_call", "functionCall")
    )
    offered = [value for key, value in path.server.requests[0].items() if key.startswith("tool")]
    assert "status" not in json.dumps(offered)


def test_an_error_result_says_that_it_is_one(path):
    call, _ = step()
    path.ask(user("One"), call, PromptMessage("tool", "It broke.", call_id=call.calls[0].id, is_error=True))
    assert "Error: It broke." in path.sent


def test_names_that_a_provider_refuses_get_aliases_that_map_back(path):
    names = ["a.b", "a_b", "a__b", "a-b", "a b", "größe", "x" * 70 + "1", "x" * 70 + "2"]
    tools = [Tool("shop", name, "", ORDER_SCHEMA) for name in names] + [Tool("3d", "print", "", ORDER_SCHEMA)]
    aliases = wire_names([tool.id for tool in tools], letter_first=path.endpoint.kind.letter_first)
    path.server.play(Reply(*(Use(aliases[tool.id], id=tool.name[-9:]) for tool in tools)))
    answer = path.ask(user("One"), *step(tool="shop__a.b"), tools=tools)
    assert [call.tool for call in answer.calls] == [tool.id for tool in tools]
    assert all(f'"{alias}"' in path.sent for alias in aliases.values())
    assert aliases["shop__a__b"] == "shop__a__b"


def test_an_alias_is_stable_and_never_takes_a_real_name():
    alias = wire_names(["a__b.c"], letter_first=False)["a__b.c"]
    assert wire_names(["z__z", "a__b.c", "a__b/c"], letter_first=False)["a__b.c"] == alias
    names = wire_names(["a__b.c", alias], letter_first=False)
    assert names[alias] == alias != names["a__b.c"]


def test_odd_schemas_are_accepted_and_hide_no_tool(path):
    tools = [Tool("odd", f"tool{number}", "", schema) for number, schema in enumerate(SCHEMAS)]
    before = json.dumps(SCHEMAS)
    assert path.ask(tools=tools).text == "ok"
    assert all(tool.id in path.sent for tool in tools)
    assert "found through a reference" in path.sent and "schemas.invalid" not in path.sent
    assert json.dumps(SCHEMAS) == before


def test_references_that_fan_out_make_a_small_request(tuned):
    levels = {f"L{n}": {"properties": {key: {"$ref": f"#/$defs/L{n + 1}"} for key in "abcdefgh"}} for n in range(30)}
    tuned.ask(tools=[Tool("odd", "bomb", "", {"$ref": "#/$defs/L0", "$defs": levels})])
    assert len(tuned.sent) < 100_000


def test_the_system_prompt_goes_verbatim_and_an_empty_one_not_at_all(path):
    system = "  Be {brief}.\n\n{{ name }} "
    path.ask(system=system)
    assert json.dumps(system) in path.sent
    path.ask()
    assert "system" not in path.sent


def test_settings_are_sent_only_when_set_and_zero_is_set(path):
    path.ask(temperature=0, max_output_tokens=123)
    assert '"temperature": 0' in path.sent and ": 123" in path.sent
    path.ask()
    assert "temperature" not in path.sent
    if path.kind not in ("anthropic", "bedrock"):  # These get the model's own cap.
        assert not any(cap in path.sent for cap in ("_tokens", "Tokens", "num_predict"))


@only("ollama")
def test_ollama_is_told_the_window(path):
    path.using(context_window=30_000).ask()
    assert path.server.requests[0]["options"]["num_ctx"] == 30_000
