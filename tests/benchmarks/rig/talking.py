"""Timed turns, through primer's socket or straight to the model."""

import json
import time
from dataclasses import dataclass

import aiohttp

from tests.benchmarks.rig.model import CLOCK, plan, start_model


@dataclass(frozen=True)
class Timing:
    first_token: float
    whole: float
    lags: list


def prepare(stack):
    """Start the model and define the agent `paced`. Returns the model's address."""
    url = start_model(stack)
    define_agent(stack, "paced", "openai_compatible", url)
    return url


def define_agent(stack, name, kind, url):
    models, protocol = [{"name": "paced", "context_window": 10**6}], "responses" if kind == "openai" else ""
    fields = {"kind": kind, "protocol": protocol, "base_url": url, "api_key": "unused", "models": models}
    stack.admin.create("providers/", id=name, **fields)
    stack.admin.create("agents/", id=name, provider=name, model="paced", tools=[CLOCK])


def connect():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout())


class Chat:
    @classmethod
    async def open(cls, http, client, server=None, chat_id=None, agent="paced"):
        chat, server, headers = cls(), server or client.server, {"Authorization": f"Bearer {client.token}"}
        if chat_id is None:
            async with http.post(f"{server}/api/v1/chats/", json={"agent": agent}, headers=headers) as response:
                chat_id = (await response.json())["id"]
        chat.id, chat.socket = chat_id, await http.ws_connect(f"{server}/ws/v1/chats/{chat_id}/", headers=headers)
        while (await chat.socket.receive_json())["type"] != "ready":
            pass
        return chat

    async def texts(self, content):
        await self.socket.send_json({"type": "send", "content": content})
        while True:
            frame = await self.socket.receive_json()
            assert frame["type"] != "error", frame
            if frame["type"] == "delta":
                yield frame["text"]
            elif frame["type"] == "run" and frame["run"]["status"] in ("completed", "failed", "cancelled"):
                assert frame["run"]["status"] == "completed", frame
                return


class Direct:
    def __init__(self, http, url):
        self.http, self.url = http, url

    async def texts(self, content):
        body = {"messages": [{"role": "user", "content": content}]}
        async with self.http.post(f"{self.url}/chat/completions", json=body) as response:
            async for line in response.content:
                if b'"content"' in line:
                    yield json.loads(line.removeprefix(b"data:"))["choices"][0]["delta"]["content"]


async def timed(chat, tokens=1, **wanted):
    """It fails if a token is lost or doubled."""
    began, first, lags = time.monotonic(), None, []
    async for text in chat.texts(plan(tokens, **wanted)):
        now = time.monotonic()
        first = first or now - began
        lags += [now - float(sent_at) for sent_at in text.split()]
    assert len(lags) == tokens, f"{len(lags)} of {tokens} tokens arrived"
    return Timing(first, time.monotonic() - began, lags)


def p99_lag(timings):
    lags = sorted(lag for timing in timings for lag in timing.lags)
    return lags[len(lags) * 99 // 100]
