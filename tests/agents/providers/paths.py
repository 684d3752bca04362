"""Drives `stream` against a wire server, on the worker's loop."""

import json
from dataclasses import replace

import pytest

from agents.models import Agent
from agents.providers.endpoint import Endpoint
from agents.providers.events import Call, ModelError, Prompt, PromptMessage
from agents.providers.kinds import KINDS
from agents.providers.models import Provider
from agents.providers.streaming import stream
from primer_site.core.runtime.event_loop import submit
from tests.support.wire.anthropic import AnthropicServer
from tests.support.wire.bedrock import BedrockServer
from tests.support.wire.gemini import GeminiServer, VertexServer
from tests.support.wire.ollama import OllamaServer
from tests.support.wire.openai import MistralServer, OpenAIServer
from tests.support.wire.responses import ResponsesServer
from tests.support.wire.server import KEY
from toolsets.contract import Tool

SERVERS = dict.fromkeys(["openai_compatible", "openai", "azure", "groq", "deepseek", "openrouter", "xai"], OpenAIServer)
SERVERS |= {
    "anthropic": AnthropicServer,
    "gemini": GeminiServer,
    "ollama": OllamaServer,
    "bedrock": BedrockServer,
    "mistral": MistralServer,
    "vertex": VertexServer,
    "responses": ResponsesServer,
}
ORDER_SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
STATUS = Tool("shop", "status", "Get the status of an order.", ORDER_SCHEMA)
REFUND = Tool("shop", "refund", "Refund an order.", ORDER_SCHEMA)


def only(*kinds):
    return pytest.mark.parametrize("path", kinds, indirect=True)


def user(text):
    return PromptMessage("user", text)


def assistant(text):
    return PromptMessage("assistant", text)


def step(tool="shop__status", call_id="a1B2c3D4e", result="shipped"):
    """A past call and its result."""
    call = Call(call_id, tool, {"order": "A17"})
    return PromptMessage("assistant", "", (call,)), PromptMessage("tool", result, call_id=call_id)


def replayed(answer):
    """An answer and results for its calls, as the loop would send them back."""
    said = PromptMessage("assistant", answer.text, answer.calls, reasoning=answer.reasoning)
    return said, *(PromptMessage("tool", "done", call_id=call.id) for call in answer.calls)


def asked(answer):
    return [(call.tool, call.arguments) for call in answer.calls]


class Path:
    def __init__(self, kind, server):
        self.kind, self.server = kind, server
        # `responses` is the kind `openai`, with that protocol.
        traits, protocol = (KINDS["openai"], kind) if kind == "responses" else (KINDS[kind], "")
        self.endpoint = Endpoint("wire", traits, server.model, 8192, server.url, KEY, protocol=protocol)
        self.events = []

    def provider(self, vision=None, **fields):
        """Stores a provider that goes this way, whose id is the path's kind."""
        endpoint = self.endpoint
        fields |= {"kind": endpoint.kind.name, "protocol": endpoint.protocol, "base_url": endpoint.base_url}
        models = [{"name": endpoint.model, "context_window": 100_000, "vision": vision}]
        Provider(id=self.kind, api_key=KEY, models=models, **fields).commit(None)
        return {"provider": self.kind, "model": endpoint.model}

    def agent(self, tools=("bank__pay",), vision=None, **fields):
        self.provider(vision)
        Agent(id=self.kind, provider_id=self.kind, model=self.endpoint.model, tools=list(tools), **fields).commit(None)
        return self.kind

    def using(self, **changes):
        self.endpoint = replace(self.endpoint, **changes)
        return self

    def start(self, *messages, system="", tools=(STATUS, REFUND), **settings):
        prompt = Prompt(system, messages or (user("Hello"),), tuple(tools), **settings)
        events = self.events = []

        async def consume():
            async for event in stream(self.endpoint, prompt):
                events.append(event)
            return events[-1]

        return submit(consume())

    def ask(self, *messages, **settings):
        return self.start(*messages, **settings).result(100)

    def failure(self, *messages, **settings):
        with pytest.raises(ModelError) as caught:
            self.ask(*messages, **settings)
        return caught.value

    def seen(self, event_type):
        return [event for event in self.events if isinstance(event, event_type)]

    @property
    def sent(self):
        """The last request, as JSON text."""
        return json.dumps(self.server.requests[-1], ensure_ascii=False)
