"""A request in some wire format, and the rules for building one that hold in all of them."""

import re
from dataclasses import dataclass
from typing import Any

from agents.providers.adapters.common.images import TOKENS_PER_IMAGE
from agents.providers.adapters.common.wire_names import wire_names
from agents.providers.endpoint import Endpoint
from agents.providers.events import Prompt, PromptMessage, Reasoning
from agents.providers.json_codec import encode
from primer_site.core.text import estimate_tokens
from toolsets.contract import Tool

Json = dict[str, Any]

# Stand-ins for a turn that nobody took, for providers that insist on alternation.
NO_USER_TURN = "(The conversation begins.)"
NO_ASSISTANT_TURN = "(I have the results.)"
NO_OUTPUT = "(no output)"
# For providers that refuse past calls in a request that declares no tool.
PLACEHOLDER_NAME = "no_tools_available"
PLACEHOLDER_DESCRIPTION = "No tool can be used now. Never call this."
# A PNG, JPEG, GIF or WebP file in base64.
ENCODED_IMAGE = re.compile(r'(?<=[",])(iVBORw0KGgo|/9j/|R0lGOD|UklGR)[^"]*')


@dataclass(frozen=True)
class Request:
    body: Json
    # The name under which the model sees each tool, by its scoped id.
    names: dict[str, str]

    def estimated_tokens(self) -> int:
        text, images = ENCODED_IMAGE.subn("", encode(self.body).decode())
        return estimate_tokens(text) + images * TOKENS_PER_IMAGE


def names_in(endpoint: Endpoint, prompt: Prompt) -> dict[str, str]:
    past = [call.tool for message in prompt.messages for call in message.calls]
    return wire_names([tool.id for tool in prompt.tools] + past, letter_first=endpoint.kind.letter_first)


def description_of(tool: Tool, names: dict[str, str]) -> str:
    return tool.description or names[tool.id]


def is_blank(text: str) -> bool:
    return not text or text.isspace()


def result_text(message: PromptMessage) -> str:
    """Few formats have a flag for an error, so the text says it."""
    text = NO_OUTPUT if is_blank(message.content) else message.content
    return f"Error: {text}" if message.is_error and text[:5].lower() != "error" else text


def own_reasoning(message: PromptMessage, endpoint: Endpoint) -> Reasoning | None:
    return message.reasoning if message.reasoning and message.reasoning.source == endpoint.source else None


def enforced_schema(endpoint: Endpoint, prompt: Prompt) -> Json | None:
    """The schema for the answer, if the server is to hold the model to it.
    Providers take only that of an object with fields. Any other would be narrowed, and rule out good answers.
    """
    schema = prompt.output_schema
    spares_tools = not prompt.tools or prompt.is_correction or endpoint.kind.mixes_schema_and_tools
    if not (schema and spares_tools and schema.get("type") == "object" and schema.get("properties")):
        return None
    return None if schema.keys() & {"oneOf", "anyOf", "allOf"} else schema


def given(**settings: Any) -> Json:
    """Those that are set. Zero and false are."""
    return {name: value for name, value in settings.items() if value not in (None, "", [], {})}


def with_extras(body: Json, extras: Json) -> Json:
    """Objects are merged, and a null takes a field out."""
    merged = body | extras
    for name, value in extras.items():
        if value is None:
            del merged[name]
        elif isinstance(value, dict) and isinstance(body.get(name), dict):
            merged[name] = with_extras(body[name], value)
    return merged
