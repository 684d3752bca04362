"""Turns a Prompt into a request for a response."""

import hashlib
from collections.abc import Iterator

from agents.providers.adapters.common.images import as_data_url
from agents.providers.adapters.common.output_schemas import for_openai
from agents.providers.adapters.common.request import (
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
from agents.providers.known_models import Known, known
from agents.providers.quirks import Quirk

LEAST_CAP = 16


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    names, quirks = names_in(endpoint, prompt), endpoint.quirks
    items = [item for message in prompt.messages for item in _items(message, endpoint, names)]
    tools = [
        {
            "type": "function",
            "name": names[tool.id],
            "description": description_of(tool, names),
            "parameters": portable_schema(tool.input_schema),
            "strict": False,
        }
        for tool in prompt.tools
    ]
    cap = prompt.max_output_tokens and max(prompt.max_output_tokens, LEAST_CAP)
    body: Json = {"model": endpoint.model, "stream": True, "store": False}
    body |= given(
        instructions=prompt.system, tools=tools, input=items, temperature=prompt.temperature, max_output_tokens=cap
    )
    model = known(endpoint.kind.name, endpoint.model) if endpoint.kind.route else Known()
    if Quirk.NO_ENCRYPTED_REASONING not in quirks and ("reasoning" in model.has or not model.window):
        body["include"] = ["reasoning.encrypted_content"]
    if effort := prompt.reasoning_effort:
        body["reasoning"] = {"effort": effort} | (
            {} if effort == "none" or Quirk.NO_SUMMARY in quirks else {"summary": "auto"}
        )
    if schema := enforced_schema(endpoint, prompt):
        body["text"] = {"format": {"type": "json_schema"} | for_openai(schema)}
    if Quirk.NO_CACHE_MARKS not in quirks:
        # It sends the requests of one conversation to the machine that has them cached.
        opening = [prompt.system, *(message.content for message in prompt.messages[:1])]
        body["prompt_cache_key"] = hashlib.blake2b(encode(opening), digest_size=16).hexdigest()
    return Request(body, names)


def _items(message: PromptMessage, endpoint: Endpoint, names: dict[str, str]) -> Iterator[Json]:
    images = [{"type": "input_image", "image_url": as_data_url(each), "detail": "auto"} for each in message.images]
    if message.role == "tool":
        text = result_text(message)
        output = [{"type": "input_text", "text": text}, *images] if images else text
        yield {"type": "function_call_output", "call_id": wire_call_id(message.call_id), "output": output}
    elif images:
        yield {"role": "user", "content": [*images, {"type": "input_text", "text": message.content}]}
    elif message.calls or not is_blank(message.content):
        kept = reasoning.opaque.get("message", {}) if (reasoning := own_reasoning(message, endpoint)) else {}
        # Without its content, an item would be looked up at the provider, which has not stored it.
        yield from (item for item in kept.get("reasoning_items", ()) if item.get("encrypted_content"))
        if not is_blank(message.content):
            yield {"role": message.role, "content": message.content} | given(phase=kept.get("phase"))
        for call in message.calls:
            yield {
                "type": "function_call",
                "call_id": wire_call_id(call.id),
                "name": names[call.tool],
                "arguments": encode(call.arguments).decode(),
            }
