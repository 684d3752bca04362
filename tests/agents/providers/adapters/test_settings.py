"""Reasoning effort, output schemas and images on each wire format, and the requests against the vendors' own types."""

import base64
import json
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from types import UnionType
from typing import Literal, Union, get_args, get_origin

import pytest
from typing_extensions import get_type_hints, is_typeddict

from agents.providers.events import Image, PromptMessage
from tests.agents.providers.paths import ORDER_SCHEMA, only, replayed, user
from tests.chats.test_attachments import picture
from tests.support.wire.server import Refuse, Reply, Think, Use

RED = Image("red.png", "image/png", data=base64.b64encode(picture()).decode())
BOUNDED = {"type": "object", "properties": {"size": {"type": "integer", "minimum": 1}}, "required": ["size"]}


@pytest.mark.parametrize(
    ("kind", "model", "words"),
    [
        ("anthropic", "claude-sonnet-4-5", '"budget_tokens": 8192'),
        ("anthropic", "claude-opus-4-6", '"effort": "medium"'),
        ("responses", "gpt-5", '"effort": "medium"'),
        ("gemini", "gemini-2.5-flash", '"thinkingBudget": 8192'),
        ("vertex", "gemini-3-pro-preview", '"thinkingLevel": "MEDIUM"'),
        ("openrouter", "any", '"reasoning": {"effort": "medium"}'),
        ("groq", "any", '"reasoning_effort": "medium"'),
        ("ollama", "qwen3:8b", '"think": true'),
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", '"budget_tokens"'),
    ],
)
def test_reasoning_effort_is_put_in_each_providers_words(path_to, kind, model, words):
    path = path_to(kind).using(model=model)
    path.ask(reasoning_effort="medium", temperature=0.2)
    assert words in path.sent and not path.server.objections
    assert "claude" not in model or "temperature" not in path.sent


@pytest.mark.parametrize(
    ("setting", "refusal"),
    [
        ({"reasoning_effort": "high"}, "Unsupported parameter: 'reasoning_effort'"),
        ({"output_schema": BOUNDED}, "This response_format type is unavailable now"),
    ],
)
def test_a_setting_that_a_model_lacks_is_left_out_from_then_on(tuned, setting, refusal):
    tuned.server.play(Refuse(400, refusal), Reply("ok"))
    for _ in range(2):
        assert tuned.ask(tools=(), **setting).text == "ok"
    assert [len(request) for request in tuned.server.requests] == [5, 4, 4]


@only("openai_compatible", "responses", "anthropic", "gemini", "ollama")
def test_a_schema_is_given_to_the_server_in_a_form_that_it_takes(path):
    path.ask(tools=(), output_schema=BOUNDED)
    assert '"size"' in path.sent
    loose = {"type": "object", "properties": {"size": {}, "more": {"type": "object"}}}
    for schema in (loose, {"type": "array"}, {"type": "object"}, BOUNDED | {"required": []}):
        assert path.ask(output_schema=schema).text == path.ask(tools=(), output_schema=schema).text == "ok"
    assert not path.server.objections


@only("openai_compatible", "gemini", "ollama")
def test_a_schema_that_would_keep_a_model_from_its_tools_is_held_back(path):
    path.ask(output_schema=BOUNDED)
    assert '"size"' not in path.sent


@only("anthropic", "responses", "gemini", "ollama")
@pytest.mark.parametrize("schema", [{"type": "object"}, BOUNDED | {"oneOf": [ORDER_SCHEMA, BOUNDED]}])
def test_a_schema_that_a_server_would_narrow_is_not_given_to_it(path, schema):
    path.ask(tools=(), output_schema=schema)
    assert '"properties"' not in path.sent


def test_an_image_in_a_result_reaches_a_model_that_sees_and_no_other(path):
    path.server.play(Reply(Use("shop__status", id="A"), Use("shop__refund", id="B")), Reply("ok"))
    said, first, second = replayed(path.ask())
    for vision in (True, False):
        path.using(vision=vision).ask(user("Hello"), said, replace(first, images=(RED,)), second)
        assert (RED.data in path.sent, "cannot see red.png" in path.sent) == (vision, not vision)


def test_extra_headers_and_fields_go_with_each_request(path):
    extras = {"temperature": None} | ({} if path.kind == "bedrock" else {"metadata": {"team": "support"}})
    path.using(headers={"X-Team": "support"}, extra_body=extras).ask(temperature=0.5)
    assert path.server.envelopes[0][1]["X-Team"] == "support"
    assert path.server.requests[0].get("metadata") == extras.get("metadata")
    assert "temperature" not in path.server.requests[0]


def fits(value, kind):
    """Whether a JSON value is of an SDK's type, with no field that the type lacks."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(fits(value, each) for each in arguments)
    if origin is Literal:
        return value in arguments
    if is_typeddict(kind):
        fields, marked = get_type_hints(kind), get_type_hints(kind, include_extras=True)
        required = {name for name, hint in marked.items() if str(hint).partition("[")[0].endswith(".Required")}
        is_whole = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return is_whole and all(fits(part, fields[name]) for name, part in value.items())
    if origin and origin is not dict and issubclass(origin, Iterable):
        return isinstance(value, list) and all(fits(each, arguments[0]) for each in value)
    return isinstance(value, origin or kind)


def requests_with_everything(path):
    call = Use("shop__status", '{"order": "A17"}', signature="c2lnbmVk")
    thought = [] if path.kind == "openai" else [Think("Hmm")]
    path.server.play(Reply(*thought, "Looking.", call if path.kind == "vertex" else replace(call, signature="")))
    settings = {"system": "Be brief.", "reasoning_effort": "low", "max_output_tokens": 4000, "stop": ("END",)}
    question = PromptMessage("user", "Look", images=(RED,))
    said, result = replayed(path.using(vision=True).ask(question, output_schema=ORDER_SCHEMA, **settings))
    path.ask(question, said, replace(result, images=(RED,), is_error=True), output_schema=ORDER_SCHEMA, **settings)
    path.ask(question, said, result, user("Thanks"), tools=(), temperature=0.5, output_schema=BOUNDED)
    return path.server.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "model", "module", "name"),
    [
        ("anthropic", "claude-sonnet-4-5", "anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
        ("anthropic", "claude-opus-4-6", "anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
        ("responses", "gpt-5", "openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
        ("openai", "gpt-4o", "openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
    ],
)
def test_requests_are_of_the_types_in_the_vendors_sdk(path_to, kind, model, module, name):
    typed = getattr(import_module(module), name)
    for request in requests_with_everything(path_to(kind).using(model=model)):
        # Anthropic's SDK has dropped it, and only the older models that take it are sent it.
        request.pop("temperature", None)
        hints = get_type_hints(typed)
        assert [field for field, value in request.items() if not (field in hints and fits(value, hints[field]))] == []
        assert fits(request, typed) and not fits(request | {"unheard_of": 1}, typed)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["gemini-2.5-flash", "gemini-3-pro-preview"])
def test_requests_are_of_the_types_in_googles_sdk(path_to, model):
    types = import_module("google.genai.types")
    for request in requests_with_everything(path_to("vertex").using(model=model)):
        assert request.keys() <= {"contents", "tools", "systemInstruction", "generationConfig"}
        contents = [types.Content.model_validate_json(json.dumps(each)) for each in request["contents"]]
        rest = {name: request.get(name) for name in ("tools", "systemInstruction")} | request["generationConfig"]
        assert contents and types.GenerateContentConfig.model_validate_json(json.dumps(rest))
