"""Anthropic's Messages API."""

import re
from itertools import cycle

from tests.support.wire.server import Fail, Think, Use, WireServer, halves, keywords, require, sse

ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}


def event(kind, **fields):
    return sse({"type": kind, **fields}, kind)


def block(index, start, *deltas):
    yield event("content_block_start", index=index, content_block=start)
    yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
    yield event("content_block_stop", index=index)


class AnthropicServer(WireServer):
    model = "claude-sonnet-4-5"
    too_long = "prompt is too long: 200082 tokens > 200000 maximum"

    def key_of(self, request):
        return request.headers.get("x-api-key")

    def error(self, status, message):
        return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}

    def listing(self, request):
        require(request.path == "/v1/models" and "anthropic-version" in request.headers, "Not found", 404)
        return {"data": [{"type": "model", "id": self.model, "display_name": "Claude"}], "has_more": False}

    def check(self, request, body):
        require(request.path == "/v1/messages", "Not found", 404)
        require("anthropic-version" in request.headers, "anthropic-version: header is required")
        require(body.get("max_tokens", 0) >= 1, "max_tokens: Field required")
        require(0 <= body.get("temperature", 0) <= 1, "temperature: range: 0..1")
        names = [tool["name"] for tool in body.get("tools", [])]
        require(len(names) == len(set(names)), "tools: Tool names must be unique.")
        for tool in body.get("tools", []):
            schema = tool["input_schema"]
            require(schema.get("type") == "object", "input_schema.type: Input should be 'object'")
            require(not {"anyOf", "oneOf", "allOf"} & set(schema), "input_schema does not support a top-level choice")
            require("$ref" not in keywords(schema) or "$defs" in schema, "input_schema: JSON schema is invalid")
        waiting, used = set(), set()
        for message, role in zip(body["messages"], cycle(["user", "assistant"])):
            require(message["role"] == role, 'messages: roles must alternate between "user" and "assistant"')
            require(message["content"], "messages: all messages must have non-empty content")
            blocks = message["content"]
            answered = {block.get("tool_use_id") for block in blocks[: len(waiting)]}
            require(answered == waiting, "tool_use ids were found without tool_result blocks immediately after")
            waiting = set()
            for block in blocks:
                match block["type"]:
                    case "text":
                        require(block["text"].strip(), "text content blocks must contain non-whitespace text")
                    case "thinking":
                        require(block.get("signature"), "Invalid `signature` in `thinking` block")
                    case "tool_result":
                        require(block["tool_use_id"] in answered, "unexpected `tool_use_id` in `tool_result` blocks")
                    case "tool_use":
                        require(body.get("tools"), "Requests which include `tool_use` blocks must define `tools`")
                        require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: should match pattern")
                        require(block["id"] not in used, "`tool_use` ids must be unique")
                        require(isinstance(block["input"], dict), "tool_use.input: Input should be a dictionary")
                        used.add(block["id"])
                        waiting.add(block["id"])
                        names.append(block["name"])
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "name: should match pattern")

    def frames(self, reply):
        tokens_in, tokens_out = reply.usage or (0, 0)
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": self.model}
        yield event("message_start", message=message | {"usage": {"input_tokens": tokens_in, "output_tokens": 0}})
        yield event("ping")
        for index, part in enumerate(reply.parts):
            match part:
                case str():
                    yield from block(index, {"type": "text", "text": ""}, {"type": "text_delta", "text": part})
                case Think():
                    deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(part.text)]
                    signature = {"type": "signature_delta", "signature": part.signature}
                    yield from block(index, {"type": "thinking", "thinking": ""}, *deltas, signature)
                case Use():
                    start = {"type": "tool_use", "id": part.id or "", "name": part.name, "input": {}}
                    deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(part.arguments)]
                    yield from block(index if part.index is None else part.index, start, *deltas)
                case Fail():
                    yield event("error", error={"type": "overloaded_error", "message": part.message})
        if reply.finish:
            natural = "tool_use" if reply.has_calls else "end_turn"
            reason = {"natural": natural, "stop": "end_turn", "length": "max_tokens"}[reply.finish]
            yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": tokens_out})
            yield event("message_stop")
