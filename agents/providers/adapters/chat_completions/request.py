"""Turns a Prompt into a chat-completions request that the endpoint accepts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agents.providers.adapters.common.images import TOKENS_PER_IMAGE, as_base64
from agents.providers.adapters.common.tool_schemas import portable_schema
from agents.providers.adapters.common.wire_names import wire_call_id, wire_names
from agents.providers.endpoint import Endpoint
from agents.providers.events import Image, Prompt, PromptMessage
from agents.providers.json_codec import encode
from primer_site.core.text import estimate_tokens
from toolsets.contract import Tool

Message = dict[str, Any]

# Stand-ins for a turn that nobody took, for providers that insist on alternation.
NO_USER_TURN = "(The conversation begins.)"
NO_ASSISTANT_TURN = "(I have the results.)"
NO_OUTPUT = "(no output)"
PLACEHOLDER_TOOL = {
    "type": "function",
    "function": {
        "name": "no_tools_available",
        "description": "No tool can be used now. Never call this.",
        "parameters": {"type": "object", "properties": {}},
    },
}


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    # The scoped id behind each name that the model sees.
    tool_ids: dict[str, str]

    def estimated_tokens(self) -> int:
        text, images = re.subn(r'"url":"data:image/[^"]*', "", encode(self.body).decode())
        return estimate_tokens(text) + images * TOKENS_PER_IMAGE


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    kind = endpoint.kind
    past_tools = [call.tool for message in prompt.messages for call in message.calls]
    names = wire_names([tool.id for tool in prompt.tools] + past_tools, letter_first=kind.letter_first)
    messages = list(_messages(prompt.messages, names, endpoint))
    if prompt.system:
        messages.insert(0, {"role": "system", "content": prompt.system})

    messages = alternating(messages) if kind.alternates else messages
    if kind.name == "deepseek":
        # DeepSeek refuses past answers that have no reasoning, such as another model's.
        messages = [{"reasoning_content": " "} | each if each["role"] == "assistant" else each for each in messages]
    body: dict[str, Any] = {"model": endpoint.model, "messages": messages}
    if prompt.tools:
        body["tools"] = [_tool(tool, names[tool.id]) for tool in prompt.tools]
    elif past_tools and kind.calls_need_tools:
        body["tools"] = [PLACEHOLDER_TOOL]
    if prompt.temperature is not None:
        body["temperature"] = prompt.temperature
    if prompt.max_output_tokens is not None:
        body["max_tokens"] = prompt.max_output_tokens
    if prompt.stop:
        body["stop"] = list(prompt.stop)
    return Request(body, {name: tool_id for tool_id, name in names.items()})


def alternating(messages: list[Message]) -> list[Message]:
    """The same conversation, with the user first and no side speaking twice in a row."""
    turns: list[Message] = []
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
    """A content is text, or a list of parts if it holds an image."""
    if not any(isinstance(content, list) for content in contents):
        return "\n\n".join(filter(None, contents))
    return [part for each in contents for part in (each if isinstance(each, list) else [_text_part(each)])]


def _image_part(image: Image) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{as_base64(image)}"}}


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _messages(messages: Iterable[PromptMessage], names: dict[str, str], endpoint: Endpoint) -> Iterable[Message]:
    for message in messages:
        content = message.content
        blank = not content or content.isspace()
        if message.role == "tool":
            content = NO_OUTPUT if blank and endpoint.kind.route else content
            # This format has no flag for an error, so the text must say it.
            if message.is_error and content[:5].lower() != "error":
                content = f"Error: {content}"
            yield {"role": "tool", "tool_call_id": wire_call_id(message.call_id), "content": content}
        elif message.calls or (message.reasoning and not blank):
            # Gemini refuses empty text, and many a server's chat template fails on null.
            no_text = None if endpoint.kind.route else ""
            yield _assistant(message, no_text if blank else content, names, endpoint.source)
        elif message.images:
            yield {"role": message.role, "content": [*map(_image_part, message.images), _text_part(content)]}
        elif not blank:
            yield {"role": message.role, "content": content}


def _assistant(message: PromptMessage, content: str | None, names: dict[str, str], source: str) -> Message:
    turn: Message = {"role": "assistant", "content": content}
    signatures = {}
    if (reasoning := message.reasoning) and reasoning.source == source:
        turn |= reasoning.opaque.get("message", {})
        if reasoning.text and (text_field := reasoning.opaque.get("text_field", "reasoning_content")):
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


def _tool(tool: Tool, name: str) -> dict[str, Any]:
    function = {"name": name, "description": tool.description or name, "parameters": portable_schema(tool.input_schema)}
    return {"type": "function", "function": function}
