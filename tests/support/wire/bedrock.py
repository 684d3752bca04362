"""Amazon Bedrock's ConverseStream."""

import json
import re
import struct
import zlib
from itertools import cycle

from tests.support.wire.server import Fail, Think, Use, WireServer, halves, require


def frame(kind, payload, message_type="event"):
    """One message of AWS's binary event stream."""
    fields = {f":{message_type}-type": kind, ":content-type": "application/json", ":message-type": message_type}
    headers = b"".join(
        struct.pack(">B", len(name)) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def block(index, *deltas):
    yield from (frame("contentBlockDelta", {"contentBlockIndex": index, "delta": delta}) for delta in deltas)
    yield frame("contentBlockStop", {"contentBlockIndex": index})


class BedrockServer(WireServer):
    model = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    content_type = "application/vnd.amazon.eventstream"
    too_long = "Input is too long for requested model."

    def key_of(self, request):
        signed = re.match(r"AWS4-HMAC-SHA256 Credential=([^/]+)/", request.headers.get("Authorization", ""))
        return signed[1] if signed else super().key_of(request)

    def error(self, status, message):
        return {"message": message}

    def check(self, request, body):
        require(re.fullmatch(r"/model/.+/converse-stream", request.path), "Not found", 404)
        names = [tool["toolSpec"]["name"] for tool in body.get("toolConfig", {}).get("tools", [])]
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "toolSpec.name: invalid")
        waiting = set()
        for message, role in zip(body["messages"], cycle(["user", "assistant"])):
            require(message["role"] == role, "A conversation must alternate between user and assistant roles.")
            blocks = message["content"]
            require(blocks and all(part.get("text", "x").strip() for part in blocks), "The text field is blank.")
            answered = {part["toolResult"]["toolUseId"] for part in blocks if "toolResult" in part}
            require(answered == waiting, "Expected toolResult blocks")
            waiting = {part["toolUse"]["toolUseId"] for part in blocks if "toolUse" in part}
            require(names or not waiting, "The toolConfig field must be defined when using toolUse content blocks.")

    def frames(self, reply):
        yield frame("messageStart", {"role": "assistant"})
        for index, part in enumerate(reply.parts):
            match part:
                case str():
                    yield from block(index, {"text": part})
                case Think():
                    pieces = [*({"text": half} for half in halves(part.text)), {"signature": part.signature}]
                    yield from block(index, *({"reasoningContent": piece} for piece in pieces))
                case Use():
                    index = index if part.index is None else part.index
                    start = {"toolUse": {"toolUseId": part.id or "", "name": part.name}}
                    yield frame("contentBlockStart", {"contentBlockIndex": index, "start": start})
                    yield from block(index, *({"toolUse": {"input": half}} for half in halves(part.arguments)))
                case Fail():
                    yield frame("modelStreamErrorException", {"message": part.message}, "exception")
        if reply.finish:
            natural = "tool_use" if reply.has_calls else "end_turn"
            reason = {"natural": natural, "stop": "end_turn", "length": "max_tokens"}[reply.finish]
            yield frame("messageStop", {"stopReason": reason})
            if reply.usage:
                usage = {"inputTokens": reply.usage[0], "outputTokens": reply.usage[1], "totalTokens": sum(reply.usage)}
                yield frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})
