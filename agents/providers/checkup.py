"""A short real conversation with a model, to show which of its features work through this provider."""

import io
import json
import secrets
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import replace

from PIL import Image as Pillow

from agents.providers.endpoint import Endpoint
from agents.providers.events import Image, Prompt, PromptMessage, TextDelta
from agents.providers.known_models import sees_images
from agents.providers.streaming import stream, whole_answer
from toolsets.contract import Tool

STOCK = Tool(
    "checkup",
    "stock",
    "Tell how many of an item are in stock.",
    {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]},
)
CAPITAL = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
# Over 4,096 tokens, which is the most that any provider asks of a prefix before it caches it.
CACHED_LINES = 450


class NotWorking(Exception):
    """The model answered, and not as it should have."""


def _asking(text: str, *images: Image) -> Prompt:
    return Prompt("", (PromptMessage("user", text, images=images),))


async def streaming(endpoint: Endpoint) -> str:
    began, asked = time.monotonic(), _asking("Count from 1 to 30.")
    times = [
        time.monotonic() - began async for event in stream(endpoint, asked, retry=False) if isinstance(event, TextDelta)
    ]
    if not times:
        raise NotWorking("The answer had no text.")
    return f"The first of {len(times)} pieces came after {times[0]:.1f} s."


async def tool_call(endpoint: Endpoint) -> str:
    prompt = replace(_asking(f"Use the {STOCK.id} tool to tell me how many bolts are in stock."), tools=(STOCK,))
    first = await whole_answer(endpoint, prompt)
    if not first.calls or first.calls[0].problem:
        raise NotWorking(first.calls[0].problem if first.calls else f"It called no tool, and said: {first.text[:200]}")
    results = (PromptMessage("tool", "731", call_id=call.id) for call in first.calls)
    step = PromptMessage("assistant", first.text, first.calls, reasoning=first.reasoning)
    second = await whole_answer(endpoint, replace(prompt, messages=(*prompt.messages, step, *results)))
    if "731" not in second.text:
        raise NotWorking(f"It called the tool and did not use its result. It said: {second.text[:200]}")
    return "It called the tool, and used its result."


async def image(endpoint: Endpoint) -> str:
    if not sees_images(endpoint.kind.name, endpoint.model, endpoint.vision):
        return "Not tried, since the model is not marked as seeing images."
    Pillow.new("RGB", (128, 128), "red").save(file := io.BytesIO(), "PNG")
    square = Image("square.png", "image/png", data=b64encode(file.getvalue()).decode())
    answer = await whole_answer(endpoint, _asking("What colour is this? Answer in one English word.", square))
    if "red" not in answer.text.lower():
        raise NotWorking(f"Shown a red square, it said: {answer.text[:200]}")
    return "It saw the picture."


async def cache_hit(endpoint: Endpoint) -> str:
    if not endpoint.kind.route or endpoint.kind.name == "ollama":
        return "Not tried, since a server of your own charges nothing for it."
    lines = (f"Shelf {number} of the warehouse holds {number * 7} bolts." for number in range(CACHED_LINES))
    prompt = replace(_asking("Say ok."), system=f"Stock list {secrets.token_hex(4)}.\n" + "\n".join(lines))
    for _ in range(3):
        if (usage := (await whole_answer(endpoint, prompt)).usage).cached_tokens:
            return f"{usage.cached_tokens:,} of {usage.input_tokens:,} input tokens came from the cache."
    raise NotWorking("Three equal requests reported no cached tokens, so long turns will cost in full.")


async def schema(endpoint: Endpoint) -> str:
    # The prompt does not name the field, so only a server that enforces the schema can get it right.
    answer = await whole_answer(endpoint, replace(_asking("What is the capital of France?"), output_schema=CAPITAL))
    try:
        return f"The server enforces a schema: {json.dumps(json.loads(answer.text)['city'])}."
    except (ValueError, LookupError, TypeError):
        raise NotWorking(
            "The server does not enforce a schema. primer still asks for it, and checks the answer."
        ) from None


CHECKS: dict[str, Callable[[Endpoint], Awaitable[str]]] = {
    "Stream": streaming,
    "Tool call": tool_call,
    "Image": image,
    "Cache hit": cache_hit,
    "Schema": schema,
}
