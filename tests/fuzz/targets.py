"""What primer parses by itself. Each target takes any bytes, and raises only if it has found a fault."""

import json
from contextlib import suppress

import httpx2
import nh3
import orjson
import yaml
from rest_framework.exceptions import APIException

from agents.providers.adapters.anthropic.assembler import MessagesAssembler
from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.common.posting import EventReader
from agents.providers.adapters.common.request import Request
from agents.providers.adapters.gemini.assembler import GeminiAssembler
from agents.providers.adapters.responses.assembler import ResponsesAssembler
from agents.providers.events import ModelError
from primer_site.core.documents.document import Unreadable
from primer_site.core.errors import Refusal
from primer_site.core.markdown import render_markdown
from primer_site.core.text import storable
from sessions.triggers import webhooks
from sessions.triggers.senders import SENDERS, Post
from toolsets.contract import CallContext, Tool, ToolError
from toolsets.guard import addresses
from toolsets.guard.arguments import addresses_in
from toolsets.guard.known_targets import is_known
from toolsets.guard.marks import Marks
from toolsets.openapi import requests
from toolsets.openapi.operation import Operation
from toolsets.openapi.spec import reading
from toolsets.schemas import validation

ASSEMBLERS = (ChatAssembler, MessagesAssembler, ResponsesAssembler, GeminiAssembler)
SEND = Tool("mail", "send", "", {"properties": {"to": {}, "url": {}, "text": {}}})
HEADERS = (
    *("x-hub-signature-256", "x-hub-signature", "linear-signature", "stripe-signature", "authorization"),
    *("webhook-id", "webhook-timestamp", "webhook-signature", "x-gitlab-token"),
)


def streams(data):
    """An answer can be stored, and does not depend on where the network cut the stream."""

    def answer(kind, blocks):
        events, assembler = EventReader(), kind(Request({"tools": []}, {"bank__pay": "pay"}), "source")
        with suppress(ModelError):
            for block in (*blocks, b"\n"):
                if not events.done:
                    assembler.feed(events.feed(block))
            assembler.flush()
            made = assembler.answer()
            stored = [made.text, [[call.tool, call.arguments] for call in made.calls]]
            assert storable(stored) == stored
            assert 0 <= made.usage.input_tokens < 2**62 and 0 <= made.usage.output_tokens < 2**62
            return stored
        return None

    for kind in ASSEMBLERS:
        whole, halves = answer(kind, [data]), answer(kind, [data[: len(data) // 2], data[len(data) // 2 :]])
        assert None in (whole, halves) or whole == halves


def guard_addresses(data):
    """A link that counts as known leads, for an HTTP client too, to the known host."""
    text = storable(data.decode(errors="replace"))
    addresses.in_incoming_text(text)
    for name in ("to", "text"):
        for address in addresses_in(SEND, Marks(False, True, ("to",)), {name: text}):
            is_known(address, ["*@acme.com", "https://*.acme.com/docs/*"])
    found = addresses_in(SEND, Marks(False, True, ()), {"url": text})
    if found and all(is_known(each, ["https://wiki.acme.com/*"]) for each in found):
        with suppress(ValueError, httpx2.InvalidURL):
            assert httpx2.URL(text.strip()).host.rstrip(".") in ("wiki.acme.com", "www.wiki.acme.com", "")


def webhook_posts(data):
    """Nothing passes without the secret, and a body is read or refused."""
    head, _, body = data.partition(b"\n\n")
    values = storable(head.decode("latin-1").split("\n"))
    post = Post(body, dict(zip(HEADERS, values, strict=False)))
    for sender in SENDERS.values():
        sender.delivery_id(post)
        with suppress(APIException, Refusal):
            sender.verify(post, "whsec_" + "n0tInTheCorpus42" * 2)
            raise AssertionError(f"{sender.label} let it in")
    for media_type in ("application/json", "application/x-www-form-urlencoded", "text/plain"):
        with suppress(APIException):
            read = webhooks._body(body, media_type)
            assert storable(read) == read


def specs(data):
    """A spec is read or refused, each tool's schema is valid, and no request leaves the API's host."""
    try:
        found = reading.read("", data)
    except Unreadable:
        return
    for tool in json.loads(orjson.dumps(found))["tools"]:
        if "problem" not in tool:
            assert not validation.defect(tool["schema"])
            for value in ("x", ["x", 1], {"a": [None]}):
                with suppress(ToolError):
                    arguments = dict.fromkeys(tool["schema"]["properties"], value)
                    operation, context = Operation.from_stored(tool["operation"]), CallContext(*"abcde")
                    request = requests.build(operation, arguments, "https://api.example.com", context, list)
                    assert requests.origin_of(request.url) == "https://api.example.com"


def citations(data):
    """An answer's page holds no script and no handler, whatever stands around its marks."""
    page = render_markdown(storable(data.decode(errors="replace")), "/files/", ((1, "/cited/1/"), (2, "/cited/2/")))

    def check(tag, name, value):
        assert not name.startswith("on") and not value.lower().startswith("javascript:")
        return value

    nh3.clean(page, attributes={"*": {"href", "src", "onerror", "onclick"}}, attribute_filter=check)
    assert "<script" not in page


def _events(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


_CALL = {"index": 0, "id": "c", "function": {"name": "pay", "arguments": '{"a": 1}'}}
_USAGE = dict.fromkeys(["prompt_tokens", "input_tokens", "output_tokens", "promptTokenCount"], 3)
_SPEC = {
    "openapi": "3.0.3",
    "servers": [{"url": "/{v}", "variables": {"v": {"default": "1"}}}],
    "paths": {
        "/a/{id}": {
            "post": {
                "parameters": [{"name": "id", "in": "path", "style": "matrix", "explode": True, "schema": {}}],
                "requestBody": {"content": {"multipart/form-data": {"schema": {"$ref": "#/components/schemas/A"}}}},
            }
        }
    },
    "components": {
        "schemas": {"A": {"allOf": [{"required": ["f"]}], "properties": {"f": {"format": "binary", "enum": [1]}}}},
        "securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "k"}},
    },
}
# Each target, and the inputs that the fuzzer starts from.
SEEDS = {
    streams: [
        _events(
            {
                "choices": [
                    {"delta": {"content": "<think>a</think>b", "tool_calls": [_CALL]}, "finish_reason": "stop"}
                ],
                "usage": _USAGE,
            }
        ),
        _events(
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "tool_use", "id": "c", "name": "pay"},
            },
            {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": _USAGE},
        ),
        _events(
            {"type": "response.output_text.delta", "delta": "\ud83d"},
            {"type": "response.completed", "response": {"output": [], "usage": _USAGE}},
        ),
        _events(
            {
                "candidates": [
                    {"content": {"parts": [{"functionCall": {"name": "pay", "args": {}}}]}, "finishReason": "STOP"}
                ]
            }
        ),
    ],
    guard_addresses: [b'"Bob" <bob@acme.com>, [a](https://x.acme.com/docs/%2e)', b"https://wiki.acme.com/a?b#c"],
    webhook_posts: [
        b'sha256=00\nsha256=00\n00\nt=1,v1=00\nBearer a\nid\n1\nv1,AA==\nt\n\n{"webhookTimestamp": 1}',
        b"\n\npayload=%7B%7D",
    ],
    specs: [json.dumps(_SPEC).encode(), yaml.safe_dump(_SPEC).encode()],
    citations: [b"A [1], [1, 2] `[2]` [a](x.csv) $x^2$ <b>www.a.com</b>\n\n| a |\n|-|\n| [2] |\n```py\nx\n```"],
}
