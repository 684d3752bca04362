"""Google's streamGenerateContent."""

import json
import re
from itertools import cycle

from tests.support.wire.server import Fail, Think, Use, WireServer, keywords, require, sse

# `parameters` is a subset of OpenAPI's schema object, and any other keyword is refused.
SCHEMA_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "maxItems", "minItems", "properties", "required"),
    *("minProperties", "maxProperties", "minLength", "maxLength", "pattern", "example", "anyOf", "propertyOrdering"),
    *("default", "items", "minimum", "maximum"),
}


def either(fields, snake_case):
    """Google takes each field's name in snake case or camel case."""
    return fields.get(snake_case) or fields.get(re.sub(r"_(.)", lambda letter: letter[1].upper(), snake_case))


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, "index": 0, **fields}]}


class GeminiServer(WireServer):
    model = "gemini-2.5-flash"
    prefix = "/v1beta"
    too_long = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."

    def key_of(self, request):
        return request.headers.get("x-goog-api-key") or request.query.get("key")

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}

    def listing(self, request):
        require(request.path == "/v1beta/models", "Not found", 404)
        chat = {"name": f"models/{self.model}", "inputTokenLimit": 1048576}
        embedder = {"name": "models/embedding-001", "supportedGenerationMethods": ["embedContent"]}
        return {"models": [chat | {"supportedGenerationMethods": ["generateContent"]}, embedder]}

    def check(self, request, body):
        route = r"(/v1beta|/v1(/projects/[^/]+/locations/[^/]+)?/publishers/google)/models/[^/]+:streamGenerateContent"
        require(re.fullmatch(route, request.path) and request.query.get("alt") == "sse", "Not found", 404)
        is_3, settings = "gemini-3" in request.path, body.get("generationConfig", {})
        require(is_3 or "thinkingLevel" not in settings.get("thinkingConfig", {}), "Thinking level is not supported")
        require(is_3 or not (body.get("tools") and "responseMimeType" in settings), "Function calling with a mime type")
        declarations = [one for tool in body.get("tools", []) for one in either(tool, "function_declarations")]
        names = [declaration["name"] for declaration in declarations]
        require(len(names) == len(set(names)), "Duplicate function declaration found")
        for declaration in declarations:
            if (schema := declaration.get("parameters")) is not None:
                require(not (unknown := keywords(schema) - SCHEMA_KEYWORDS), f"Unknown name {unknown}")
                require(schema.get("properties") != {}, "parameters.properties: should be non-empty for OBJECT type")
        waiting = []
        for content, role in zip(body["contents"], cycle(["user", "model"])):
            require(content.get("role", "user") == role, "Please ensure that turns alternate between user and model")
            require(content["parts"], "contents.parts must not be empty")
            require(all(part != {"text": ""} for part in content["parts"]), "Unable to submit an empty text parameter")
            results = [result for part in content["parts"] if (result := either(part, "function_response"))]
            require([result["name"] for result in results] == waiting, "Each function call needs a function response")
            calls = [call for part in content["parts"] if (call := either(part, "function_call"))]
            require(all(isinstance(call.get("args", {}), dict) for call in calls), "Invalid value at 'args'")
            first = next((part for part in content["parts"] if "functionCall" in part), None)
            require(not (is_3 and first) or first.get("thoughtSignature"), "Function call lacks a thought_signature")
            waiting = [call["name"] for call in calls]
            names += waiting
        require(all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}", name) for name in names), "Invalid function name")

    def frames(self, reply):
        for part in reply.parts:
            match part:
                case str():
                    yield sse(candidate({"text": part}))
                case Think():
                    yield sse(candidate({"text": part.text, "thought": True}))
                case Use():
                    call = {"name": part.name} | ({"args": json.loads(part.arguments)} if part.arguments else {})
                    signature = {"thoughtSignature": part.signature} if part.signature else {}
                    yield sse(candidate({"functionCall": call | ({"id": part.id} if part.id else {})} | signature))
                case Fail():
                    yield sse({"error": {"code": 503, "message": part.message, "status": "UNAVAILABLE"}})
        if reply.finish:
            last = candidate({"text": ""}, finishReason="MAX_TOKENS" if reply.finish == "length" else "STOP")
            if reply.usage:
                counts = {"promptTokenCount": reply.usage[0], "candidatesTokenCount": reply.usage[1]}
                last["usageMetadata"] = counts | {"totalTokenCount": sum(reply.usage)} | reply.more_usage
            yield sse(last)


class VertexServer(GeminiServer):
    model = "gemini-3-pro-preview"
    prefix = ""

    def key_of(self, request):
        return super().key_of(request) or WireServer.key_of(self, request)
