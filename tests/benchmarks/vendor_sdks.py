"""The CPU for a token, and for a request with 200 messages, with each vendor's SDK beside primer's adapter."""

import asyncio
import time
from functools import partial

import anthropic
import openai
from google import genai

from agents.providers.endpoint import Endpoint
from agents.providers.events import Prompt, PromptMessage
from agents.providers.kinds import KINDS
from agents.providers.streaming import stream
from agents.providers.transport.http import close_session
from tests.benchmarks.rig.model import plan, start_model
from tests.support.stack import Stack

TOKENS = 20_000
HISTORY = [(role, "word " * 100) for role in ("user", "assistant") * 100]


def openers(url):
    """For each kind, how its SDK starts a stream."""
    claude = anthropic.AsyncAnthropic(base_url=url.removesuffix("/v1"), api_key="unused").messages
    gpt = openai.AsyncOpenAI(base_url=url, api_key="unused").responses
    google = genai.Client(api_key="unused", http_options={"base_url": url})

    def plain(turns):
        return [{"role": role, "content": text} for role, text in turns]

    def parts(turns):
        return [{"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in turns]

    return {
        "anthropic": lambda turns: claude.create(model="paced", max_tokens=9, messages=plain(turns), stream=True),
        "openai": lambda turns: gpt.create(model="paced", input=plain(turns), stream=True),
        "gemini": lambda turns: google.aio.models.generate_content_stream(model="paced", contents=parts(turns)),
    }


async def cpu_seconds(open_stream, turns, times):
    seconds = []
    for _ in range(times):
        began = time.process_time()
        async for _ in await open_stream(turns):
            pass
        seconds.append(time.process_time() - began)
    return min(seconds)


async def compare(url):

    async def with_primer(kind, turns):
        endpoint = Endpoint("paced", KINDS[kind], "paced", 10**6, url, "unused", protocol="responses")
        return stream(endpoint, Prompt("", tuple(PromptMessage(*turn) for turn in turns)))

    figures = {}
    for kind, with_sdk in openers(url).items():
        for name, open_stream in (("sdk", with_sdk), ("primer", partial(with_primer, kind))):
            figures[f"{kind} {name}"] = {
                "token_us": await cpu_seconds(open_stream, [("user", plan(TOKENS))], 2) / TOKENS * 10**6,
                "request_ms": await cpu_seconds(open_stream, [*HISTORY, ("user", plan())], 20) * 1000,
            }
    await close_session()
    return figures


def measure():
    with Stack(workers=0) as stack:
        return asyncio.run(compare(start_model(stack)))
