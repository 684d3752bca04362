"""Turns a Prompt into a request for a message."""

from itertools import takewhile, zip_longest

from agents.providers.adapters.common.images import as_base64
from agents.providers.adapters.common.output_schemas import closed_schema
from agents.providers.adapters.common.request import (
    NO_USER_TURN,
    PLACEHOLDER_DESCRIPTION,
    PLACEHOLDER_NAME,
    Json,
    Request,
    description_of,
    enforced_schema,
    given,
    is_blank,
    names_in,
    own_reasoning,
    result_text,
)
from agents.providers.adapters.common.tool_schemas import portable_schema
from agents.providers.adapters.common.wire_names import wire_call_id
from agents.providers.endpoint import Endpoint
from agents.providers.events import Image, Prompt, PromptMessage
from agents.providers.known_models import known
from agents.providers.quirks import Quirk

# For a model that the table does not know. One that can write less says so, and is then asked for that.
USUAL_CAP = 32_000
THINKING_BUDGETS = {"low": 2_048, "medium": 8_192, "high": 24_576}
LEAST_BUDGET = 1_024
THINKING = ("thinking", "redacted_thinking")


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    names = names_in(endpoint, prompt)
    system, tools = _text(prompt.system), _tools(endpoint, prompt, names)
    turns = _turns(endpoint, prompt, names)
    if Quirk.NO_CACHE_MARKS not in endpoint.quirks:
        # Where the request before ended is marked too, since the cache is searched only 20 blocks back from a mark.
        for blocks in (
            system or tools,
            *(turn["content"] for turn in turns[-3::2] if turn["role"] == "user"),
            turns[-1]["content"],
        ):
            if blocks:
                blocks[-1] = blocks[-1] | {"cache_control": {"type": "ephemeral"}}
    body: Json = {"max_tokens": prompt.max_output_tokens or USUAL_CAP, "stream": True}
    body |= given(
        tools=tools, system=system, messages=turns, stop_sequences=[each for each in prompt.stop if each.strip()]
    )
    if tools and not prompt.tools:
        body["tool_choice"] = {"type": "none"}
    body |= _thinking(endpoint, prompt, body["max_tokens"])
    if body.get("thinking", {}).get("type") in (None, "disabled"):
        body |= given(temperature=prompt.temperature)
    if (schema := enforced_schema(endpoint, prompt)) and (closed := closed_schema(schema)):
        body["output_config"] = body.get("output_config", {}) | {"format": {"type": "json_schema", "schema": closed}}
    return Request(body, names)


def _thinking(endpoint: Endpoint, prompt: Prompt, cap: int) -> Json:
    if not (effort := prompt.reasoning_effort):
        return {}
    model = known(endpoint.kind.name, endpoint.model)
    if effort == "none":
        return (
            {"output_config": {"effort": "low"}}
            if "thinking_always_on" in model.has
            else {"thinking": {"type": "disabled"}}
        )
    if Quirk.THINKS_BY_BUDGET not in endpoint.quirks and ("adaptive_thinking" in model.has or not model.window):
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
    # A turn that began without such thinking, as on another model, cannot take it up half way.
    steps = [each for each in takewhile(lambda each: each.role != "user", reversed(prompt.messages)) if each.calls]
    budget = min(THINKING_BUDGETS[effort], cap * 3 // 4)
    if budget < LEAST_BUDGET or (steps and not own_reasoning(steps[-1], endpoint)):
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _tools(endpoint: Endpoint, prompt: Prompt, names: dict[str, str]) -> list[Json]:
    if names and not prompt.tools:
        return [{"name": PLACEHOLDER_NAME, "description": PLACEHOLDER_DESCRIPTION, "input_schema": portable_schema({})}]
    # Otherwise Claude holds a long argument back until it is whole.
    eager = {} if Quirk.NO_EAGER_ARGUMENTS in endpoint.quirks else {"eager_input_streaming": True}
    return [
        {
            "name": names[tool.id],
            "description": description_of(tool, names),
            "input_schema": portable_schema(tool.input_schema),
            **eager,
        }
        for tool in prompt.tools
    ]


def _turns(endpoint: Endpoint, prompt: Prompt, names: dict[str, str]) -> list[Json]:
    turns: list[Json] = []
    for message in prompt.messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not (blocks := _answer(message, endpoint, names) if role == "assistant" else _asked(message)):
            continue
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns if turns and turns[0]["role"] == "user" else [{"role": "user", "content": _text(NO_USER_TURN)}, *turns]


def _asked(message: PromptMessage) -> list[Json]:
    images = [_image(image) for image in message.images]
    if message.role == "user":
        return images + _text(message.content)
    content = _text(result_text(message)) + images if images else result_text(message)
    result = {"type": "tool_result", "tool_use_id": wire_call_id(message.call_id), "content": content}
    return [result | {"is_error": True} if message.is_error else result]


def _answer(message: PromptMessage, endpoint: Endpoint, names: dict[str, str]) -> list[Json]:
    """With thinking, the blocks go back in the order in which they came."""
    calls = [
        {"type": "tool_use", "id": wire_call_id(call.id), "name": names[call.tool], "input": call.arguments}
        for call in message.calls
    ]
    if not (reasoning := own_reasoning(message, endpoint)) or (is_blank(message.content) and not calls):
        return _text(message.content) + calls
    kept = reasoning.opaque.get("message", {})
    thoughts, layout = list(kept.get("thinking_blocks", ())), kept.get("layout")
    if not layout:
        return thoughts + _text(message.content) + calls
    blocks: list[Json] = []
    for (kind, start), (_, end) in zip_longest(layout, layout[1:], fillvalue=("", None)):
        waiting = thoughts if kind in THINKING else calls if kind == "tool_use" else []
        blocks += [waiting.pop(0)] if waiting else []
        blocks += _text(message.content[start:end])
    return blocks + calls


def _text(text: str) -> list[Json]:
    return [] if is_blank(text) else [{"type": "text", "text": text}]


def _image(image: Image) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": as_base64(image)}}
