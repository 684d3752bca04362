"""OpenAI's Responses API."""

import json
import re

from tests.support.wire.openai import OpenAIServer, check_schema
from tests.support.wire.server import Fail, Raw, Think, Use, halves, require, sse


def event(kind, **fields):
    return sse({"type": f"response.{kind}", **fields}, f"response.{kind}")


def item(index, fields, kind, pieces, **whole):
    yield event("output_item.added", output_index=index, item=fields)
    yield from (event(f"{kind}.delta", output_index=index, item_id=fields["id"], delta=piece) for piece in pieces)
    yield event("output_item.done", output_index=index, item=fields | whole)


class ResponsesServer(OpenAIServer):
    model = "gpt-5"
    too_long = "Your input exceeds the context window of this model. Please adjust your input and try again."

    def check(self, request, body):
        if request.path.endswith("/chat/completions"):
            require(False, "Function tools are not supported for this model. Use /v1/responses instead.")
        require(request.path.endswith("/responses"), "Unknown request URL", 404)
        require(not {"messages", "stop", "max_tokens", "stream_options"} & set(body), "Unknown parameter")
        require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': integer below minimum value")
        require(len(body.get("tools", [])) <= 128, "Invalid 'tools': array too long")
        names, waiting = [tool["name"] for tool in body.get("tools", [])], set()
        for tool in body.get("tools", []):
            # Left out, `strict` is true here.
            check_schema(tool["parameters"], tool.get("strict", True))
        if wanted := body.get("text", {}).get("format"):
            check_schema(wanted["schema"], wanted["strict"])
        for each, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            match each.get("type", "message"):
                case "reasoning":
                    require(each.get("encrypted_content"), "Items are not persisted when `store` is false.", 404)
                    is_followed = following.get("role") == "assistant" or "type" in following
                    require(is_followed, "Item of type 'reasoning' was provided without its required following item.")
                case "function_call":
                    require(0 < len(each["call_id"]) <= 64 and each["call_id"] not in waiting, "Invalid 'call_id'")
                    require(isinstance(json.loads(each["arguments"]), dict), "Invalid arguments")
                    waiting.add(each["call_id"])
                    names.append(each["name"])
                case "function_call_output":
                    require(each["call_id"] in waiting, "No tool call found for function call output")
                    waiting.remove(each["call_id"])
                case _:
                    require(not waiting, "No tool output found for function call")
        require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names), "Invalid function name")

    def frames(self, reply):
        yield event("created", response={"id": "resp_1", "status": "in_progress", "usage": None})
        for index, part in enumerate(reply.parts):
            match part:
                case str():
                    if not (index and isinstance(reply.parts[index - 1], str)):
                        yield event("output_item.added", item={"type": "message", "id": f"msg_{index}", "content": []})
                    yield event("output_text.delta", output_index=index, content_index=0, delta=part)
                case Think():
                    whole = {"summary": [{"type": "summary_text", "text": part.text}]}
                    if "reasoning.encrypted_content" in self.requests[-1].get("include", ()):
                        whole["encrypted_content"] = part.signature
                    fields = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
                    yield from item(index, fields, "reasoning_summary_text", halves(part.text), **whole)
                case Use():
                    fields = {"type": "function_call", "id": f"fc_{index}", "call_id": part.id, "name": part.name}
                    pieces = halves(part.arguments)
                    yield from item(index, fields, "function_call_arguments", pieces, arguments=part.arguments)
                case Fail():
                    yield event("failed", response={"error": {"code": "server_error", "message": part.message}})
                case Raw():
                    yield part.data
        if reply.finish:
            usage = reply.usage and dict(zip(("input_tokens", "output_tokens"), reply.usage, strict=True))
            response = {"id": "resp_1", "usage": usage and usage | reply.more_usage}
            if reply.finish == "length":
                yield event("incomplete", response=response | {"incomplete_details": {"reason": "max_output_tokens"}})
            else:
                yield event("completed", response=response)
