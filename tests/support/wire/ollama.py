"""Ollama's /api/chat."""

import json

from tests.support.wire.server import Fail, Think, Use, WireServer, keywords, require


class OllamaServer(WireServer):
    model = "qwen3:8b"
    content_type = "application/x-ndjson"
    too_long = "the input length exceeds the context length"

    def error(self, status, message):
        return {"error": message}

    def listing(self, request):
        require(request.path == "/api/tags", "404 page not found", 404)
        return {"models": [{"name": self.model, "model": self.model}]}

    def describe(self, request, body):
        if request.path == "/api/show":
            return {"model_info": {"general.architecture": "qwen3", "qwen3.context_length": 40960}}
        return None

    def check(self, request, body):
        require(request.path == "/api/chat", "404 page not found", 404)
        for tool in body.get("tools") or []:
            schema = tool["function"]["parameters"]
            # Ollama reads a schema into fixed structs, so a reference would reach the model as an empty field.
            require("$ref" not in keywords(schema), "$ref is not understood")
            require(all(isinstance(field, dict) for field in schema["properties"].values()), "json: cannot unmarshal")
        for message in body["messages"]:
            require(isinstance(message.get("content", ""), str), "json: cannot unmarshal content into string")
            for call in message.get("tool_calls") or []:
                require(isinstance(call["function"]["arguments"], dict), "json: cannot unmarshal string into arguments")

    def frames(self, reply):
        for part in reply.parts:
            match part:
                case str():
                    yield self._line({"content": part})
                case Think():
                    yield self._line({"thinking": part.text})
                case Use():
                    function = {"name": part.name, "arguments": json.loads(part.arguments or "{}")}
                    yield self._line({"tool_calls": [{"function": function}]})
                case Fail():
                    yield json.dumps({"error": part.message}).encode() + b"\n"
        if reply.finish:
            counts = dict(zip(("prompt_eval_count", "eval_count"), reply.usage or (), strict=False))
            yield self._line({}, done=True, done_reason="length" if reply.finish == "length" else "stop", **counts)

    def _line(self, message, **fields):
        line = {"model": self.model, "message": {"role": "assistant", "content": ""} | message, "done": False}
        return json.dumps(line | fields).encode() + b"\n"
