"""Chat completions, as OpenAI serves them and as Mistral's stricter servers do."""

import json
import re
from itertools import pairwise

from tests.support.wire.server import Fail, Raw, Think, Use, WireServer, halves, objects_in, require, sse

ENVELOPE = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}


def chunk(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return sse(ENVELOPE | {"choices": [choice]})


def check_schema(schema, is_strict):
    require(schema.get("type") == "object" and "properties" in schema, "object schema missing properties")
    require(not {"anyOf", "oneOf", "allOf"} & set(schema), "schema must not have a choice at the top level")
    for each in objects_in(schema) if is_strict else ():
        require(each.get("additionalProperties") is False, "'additionalProperties' is required to be false")
        require(set(each.get("required", ())) == set(each["properties"]), "'required' must include every key")


class OpenAIServer(WireServer):
    model = "gpt-4o"
    prefix = "/v1"
    too_long = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."

    def key_of(self, request):
        return request.headers.get("api-key") or super().key_of(request)

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def listing(self, request):
        require(request.path.endswith("/v1/models"), "Unknown request URL", 404)
        return {"data": [{"id": self.model}, {"id": "served-by-vllm", "max_model_len": 32768}, {"id": "mystery"}]}

    def check(self, request, body):
        require(request.path.endswith("/chat/completions"), "Unknown request URL", 404)
        require(body.get("tools") != [], "[] is too short - 'tools'")
        names = [tool["function"]["name"] for tool in body.get("tools", [])]
        require(len(names) == len(set(names)), "Tool names must be unique")
        for tool in body.get("tools", []):
            check_schema(tool["function"]["parameters"], tool["function"].get("strict"))
        if wanted := body.get("response_format"):
            check_schema(wanted["json_schema"]["schema"], wanted["json_schema"]["strict"])
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message must answer a preceding tool call")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "tool_calls must be followed by tool messages")
            require(message.get("content") or message.get("tool_calls"), "A message needs content or tool_calls")
            for call in message.get("tool_calls") or []:
                require(call["id"] not in waiting and len(call["id"]) <= 40, "Invalid tool call id")
                require(isinstance(json.loads(call["function"]["arguments"]), dict), "Invalid arguments")
                waiting.add(call["id"])
                names.append(call["function"]["name"])
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "Invalid function name")

    def frames(self, reply):
        yield chunk({"role": "assistant", "content": ""})
        for position, part in enumerate(reply.parts):
            match part:
                case str():
                    yield chunk({"content": part})
                case Think():
                    yield from (chunk({"reasoning_content": half}) for half in halves(part.text))
                case Use():
                    index = position if part.index is None else part.index
                    opening = {"index": index, "id": part.id, "type": "function", "function": {"name": part.name}}
                    if part.signature:
                        opening["extra_content"] = {"google": {"thought_signature": part.signature}}
                    yield chunk({"tool_calls": [opening]})
                    for half in halves(part.arguments):
                        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
                case Fail():
                    yield sse({"error": {"message": part.message, "type": "server_error"}})
                case Raw():
                    yield part.data
        if reply.finish:
            natural = "tool_calls" if reply.has_calls else "stop"
            yield chunk({}, natural if reply.finish == "natural" else reply.finish)
            if reply.usage:
                usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
                yield sse(
                    ENVELOPE | {"choices": [], "usage": usage | {"total_tokens": sum(reply.usage)} | reply.more_usage}
                )
            if reply.then == "close":
                yield b"data: [DONE]\n\n"


class MistralServer(OpenAIServer):
    model = "mistral-small-latest"

    def check(self, request, body):
        super().check(request, body)
        require("stream_options" not in body, "Extra inputs are not permitted: body.stream_options", 422)
        for before, message in pairwise(body["messages"]):
            roles = before["role"], message["role"]
            require(roles != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
            require(roles != ("user", "user"), "Conversation roles must alternate user/assistant/user/assistant/...")
            for call in message.get("tool_calls") or []:
                require(re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]), "Tool call id must be alphanumeric, of length 9")
