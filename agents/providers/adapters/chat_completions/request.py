"""Turns a Prompt into a chat-completions request that the endpoint accepts."""

from collections.abc import Iterable
from typing import Any

from agents.providers.adapters.common.images import as_data_url, with_result_images_apart
from agents.providers.adapters.common.output_schemas import for_openai
from agents.providers.adapters.common.request import (
    NO_ASSISTANT_TURN,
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
from agents.providers.events import Prompt, PromptMessage
from agents.providers.json_codec import encode
from agents.providers.known_models import known
from agents.providers.quirks import Quirk


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    kind, names = endpoint.kind, names_in(endpoint, prompt)
    messages = list(_messages(with_result_images_apart(prompt.messages), names, endpoint))
    if prompt.system:
        messages.insert(0, {"role": "system", "content": prompt.system})
    if kind.alternates or Quirk.ALTERNATES in endpoint.quirks:
        messages = alternating(messages)
    if kind.name == "deepseek":
        # DeepSeek refuses past answers that have no reasoning, such as another model's.
        messages = [{"reasoning_content": " "} | each if each["role"] == "assistant" else each for each in messages]
    if _needs_cache_marks(endpoint):
        for message in (messages[0], messages[-1]):
            message["content"] = [
                *(parts := _parts(message["content"]))[:-1],
                parts[-1] | {"cache_control": {"type": "ephemeral"}},
            ]
    tools = [_tool(names[tool.id], description_of(tool, names), tool.input_schema) for tool in prompt.tools]
    if names and not tools and kind.calls_need_tools:
        tools = [_tool(PLACEHOLDER_NAME, PLACEHOLDER_DESCRIPTION, {})]
    return Request(
        {"model": endpoint.model, "messages": messages} | given(tools=tools) | _settings(endpoint, prompt), names
    )


def _needs_cache_marks(endpoint: Endpoint) -> bool:
    """Elsewhere, a server caches by itself or not at all."""
    kind = endpoint.kind.name
    can_cache = (
        "prompt_caching" in known(kind, endpoint.model).has
        if kind == "bedrock"
        else kind == "openrouter" and endpoint.is_claude
    )
    return can_cache and Quirk.NO_CACHE_MARKS not in endpoint.quirks


def _settings(endpoint: Endpoint, prompt: Prompt) -> Json:
    cap = "max_completion_tokens" if Quirk.MAX_COMPLETION_TOKENS in endpoint.quirks else "max_tokens"
    settings = given(temperature=prompt.temperature, stop=list(prompt.stop), **{cap: prompt.max_output_tokens})
    if effort := prompt.reasoning_effort:
        settings |= (
            {"reasoning": {"effort": effort}} if endpoint.kind.name == "openrouter" else {"reasoning_effort": effort}
        )
    if schema := enforced_schema(endpoint, prompt):
        settings["response_format"] = {"type": "json_schema", "json_schema": for_openai(schema)}
    return settings


def alternating(messages: list[Json]) -> list[Json]:
    """The same conversation, with the user first and no side speaking twice in a row."""
    turns: list[Json] = []
    for message in messages:
        role, previous = message["role"], turns[-1]["role"] if turns else "system"
        if role == previous and role in ("user", "assistant"):
            message = message | {"content": _joined(turns.pop()["content"], message["content"])}
        elif (previous, role) == ("system", "assistant"):
            turns.append({"role": "user", "content": NO_USER_TURN})
        elif (previous, role) == ("tool", "user"):
            turns.append({"role": "assistant", "content": NO_ASSISTANT_TURN})
        turns.append(message)
    return turns


def _joined(*contents: Any) -> Any:
    if not any(isinstance(content, list) for content in contents):
        return "\n\n".join(filter(None, contents))
    return [part for content in contents for part in _parts(content)]


def _parts(content: Any) -> list[Json]:
    """A content is text, or a list of parts if it holds an image."""
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


def _messages(messages: Iterable[PromptMessage], names: dict[str, str], endpoint: Endpoint) -> Iterable[Json]:
    for message in messages:
        content, blank = message.content, is_blank(message.content)
        if message.role == "tool":
            is_as_it_is = blank and not (endpoint.kind.route or message.is_error)
            yield {
                "role": "tool",
                "tool_call_id": wire_call_id(message.call_id),
                "content": content if is_as_it_is else result_text(message),
            }
        elif message.calls or (message.reasoning and not blank):
            # Hosted providers refuse empty text, and many a server's chat template fails on null.
            no_text = None if endpoint.kind.route else ""
            yield _assistant(message, no_text if blank else content, names, endpoint)
        elif message.images:
            images = [{"type": "image_url", "image_url": {"url": as_data_url(image)}} for image in message.images]
            yield {"role": message.role, "content": [*images, *_parts(content)]}
        elif not blank:
            yield {"role": message.role, "content": content}


def _assistant(message: PromptMessage, content: str | None, names: dict[str, str], endpoint: Endpoint) -> Json:
    turn: Json = {"role": "assistant", "content": content}
    signatures = {}
    if reasoning := own_reasoning(message, endpoint):
        kept = reasoning.opaque.get("message", {})
        turn |= {name: kept[name] for name in ("thinking_blocks", "reasoning_details") if name in kept}
        if reasoning.text and (text_field := reasoning.opaque.get("text_field")):
            turn[text_field] = reasoning.text
        signatures = reasoning.opaque.get("calls", {})
    if message.calls:
        turn["tool_calls"] = [
            {
                "id": wire_call_id(call.id),
                "type": "function",
                "function": {"name": names[call.tool], "arguments": encode(call.arguments).decode()},
                **signatures.get(call.id, {}),
            }
            for call in message.calls
        ]
    return turn


def _tool(name: str, description: str, schema: Json) -> Json:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": portable_schema(schema)},
    }
