"""The CPU that reading a token takes with each vendor's SDK, beside primer's adapter."""

import asyncio
import os
import time

import anthropic
import django
import openai
from google import genai

from tests.benchmarks.rig.model import plan, start_model
from tests.support.stack import Stack

TOKENS = 20_000
ASKED = [{"role": "user", "content": plan(TOKENS)}]


def sdk_streams(url):
    claude = anthropic.AsyncAnthropic(base_url=url.removesuffix("/v1"), api_key="unused")
    gpt = openai.AsyncOpenAI(base_url=url, api_key="unused")
    google = genai.Client(api_key="unused", http_options={"base_url": url})
    return {
        "anthropic": lambda: claude.messages.create(model="paced", max_tokens=9, messages=ASKED, stream=True),
        "openai": lambda: gpt.responses.create(model="paced", input=ASKED, stream=True),
        "gemini": lambda: google.aio.models.generate_content_stream(model="paced", contents=plan(TOKENS)),
    }


async def microseconds(events):
    began = time.process_time()
    async for _ in events:
        pass
    return (time.process_time() - began) / TOKENS * 10**6


async def compare(url):
    from agents.providers.endpoint import Endpoint
    from agents.providers.events import Prompt, PromptMessage
    from agents.providers.kinds import KINDS
    from agents.providers.streaming import stream
    from agents.providers.transport.http import close_session

    figures, prompt = {}, Prompt("", (PromptMessage("user", plan(TOKENS)),))
    for kind, open_stream in sdk_streams(url).items():
        endpoint = Endpoint("paced", KINDS[kind], "paced", 10**6, url, "unused", protocol="responses")
        sdk = min([await microseconds(await open_stream()) for _ in range(2)])
        ours = min([await microseconds(stream(endpoint, prompt)) for _ in range(2)])
        figures[kind] = {"sdk_us": sdk, "primer_us": ours, "ratio": sdk / ours}
    await close_session()
    return figures


def measure():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
    django.setup()
    with Stack(workers=0) as stack:
        return asyncio.run(compare(start_model(stack)))
