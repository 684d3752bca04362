"""Anthropic's Messages API."""

import json
import re
from itertools import cycle

from tests.support.wire.server import Fail, Raw, Think, Use, WireServer, halves, keywords, objects_in, require, sse

ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}


def event(kind, **fields):
    return sse({"type": kind, **fields}, kind)


def block(index, start, *deltas):
    yield event("content_block_start", index=index, content_block=start)
    yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
    yield event("content_block_stop", index=index)


def prefixes(body):
    """Each block in the order in which it is cached, with all that stands before it and all up to its end."""
    turns = [block | {"role": message["role"]} for message in body["messages"] for block in message["content"]]
    before = ""
    for block in [*body.get("tools", []), *body.get("system", []), *turns]:
        through = before + json.dumps({name: value for name, value in block.items() if name != "cache_control"})
        yield block, before, through
        before = through


class AnthropicServer(WireServer):
    model = "claude-sonnet-4-5"
    too_long = "prompt is too long: 200082 tokens > 200000 maximum"

    def reset(self):
        super().reset()
        self.cache = set()
        # For each request, its characters: those read from the cache, those written to it, and the rest.
        self.cache_uses = []
        # What stood before each signed block.
        self.signed = {}

    def key_of(self, request):
        return request.headers.get("x-api-key") or super().key_of(request)

    def error(self, status, message):
        return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}

    def listing(self, request):
        require(request.path == "/v1/models" and "anthropic-version" in request.headers, "Not found", 404)
        return {"data": [{"type": "model", "id": self.model, "display_name": "Claude"}], "has_more": False}

    def check(self, request, body):
        if request.path.endswith(":streamRawPredict"):
            require(body.get("anthropic_version") and "model" not in body, "model: Extra inputs are not permitted")
        else:
            require(request.path == "/v1/messages", "Not found", 404)
            require("anthropic-version" in request.headers, "anthropic-version: header is required")
        self.check_settings(body)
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
        self.use_cache(body)

    def check_settings(self, body):
        thinking = body.get("thinking", {})
        if thinking.get("type") in ("enabled", "adaptive"):
            require("temperature" not in body, "`temperature` may only be set to 1 when thinking is enabled")
        if thinking.get("type") == "enabled":
            require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens: out of range")
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        require(not keywords(schema) & {"minimum", "maximum", "maxLength", "maxItems"}, "schema: unsupported bound")
        require(all(each.get("additionalProperties") is False for each in objects_in(schema)), "schema: open object")

    def use_cache(self, body):
        blocks = list(prefixes(body))
        for block, before, _ in blocks:
            if block.get("type") == "thinking":
                require("cache_control" not in block, "thinking.cache_control: Extra inputs are not permitted")
                is_bound = before.startswith(self.signed.get(block["signature"], ""))
                require(is_bound, "Invalid `signature` in `thinking` block: it is bound to a different conversation")
        marks = [place for place, (block, _, _) in enumerate(blocks) if "cache_control" in block]
        require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        near = [through for mark in marks for _, _, through in blocks[max(mark - 19, 0) : mark + 1]]
        read = max((len(each) for each in near if each in self.cache), default=0)
        marked = len(blocks[marks[-1]][2]) if marks else 0
        self.cache |= {blocks[mark][2] for mark in marks}
        self.cache_uses.append((read, marked - read, len(blocks[-1][2]) - marked))
        self.conversation = blocks[-1][2]

    def frames(self, reply):
        tokens_in, tokens_out = reply.usage or (0, 0)
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": self.model}
        usage = {"input_tokens": tokens_in, "output_tokens": 0} | reply.more_usage
        yield event("message_start", message=message | {"usage": usage})
        yield event("ping")
        for index, part in enumerate(reply.parts):
            match part:
                case str():
                    yield from block(index, {"type": "text", "text": ""}, {"type": "text_delta", "text": part})
                case Raw():
                    yield part.data
                case Think():
                    self.signed[part.signature] = self.conversation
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
