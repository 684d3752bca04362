"""The paced model's events in each wire format, with the fields that the vendor sends."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.support.wire import anthropic, gemini, openai, responses
from tests.support.wire.server import sse

DONE = b"data: [DONE]\n\n"
COUNTS = {"input_tokens": 10, "output_tokens": 10}
GEMINI_FIELDS = {
    "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
    "modelVersion": "paced",
    "responseId": "r" * 22,
}


@dataclass(frozen=True)
class Format:
    # What a request holds once for each tool result.
    result_mark: str
    token: bytes
    ending: bytes
    call: Callable[[str], bytes]
    opening: bytes = b""
    before_text: bytes = b""


def chat_ending(reason):
    usage = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 10}}
    return openai.chunk({}, reason) + sse(openai.ENVELOPE | usage) + DONE


def chat_call(tool):
    call = {"index": 0, "id": "call", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return openai.chunk({"tool_calls": [call]}) + chat_ending("tool_calls")


def message_ending(reason):
    events = [
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": reason}, "usage": COUNTS}),
    ]
    return b"".join(anthropic.event(kind, **fields) for kind, fields in [*events, ("message_stop", {})])


def block_start(**block):
    return anthropic.event("content_block_start", index=0, content_block=block)


def response_call(tool):
    item = {"type": "function_call", "id": "fc_1", "call_id": "call", "name": tool}
    return b"".join(responses.item(0, item, "function_call_arguments", ["{}"], arguments="{}")) + COMPLETED


COMPLETED = responses.event("completed", response={"id": "resp_1", "usage": COUNTS})
DELTA_FIELDS = {
    "item_id": "msg_" + "0" * 48,
    "output_index": 0,
    "content_index": 0,
    "sequence_number": 7,
    "logprobs": [],
}
FORMATS = {
    "chat/completions": Format('"tool_call_id"', openai.chunk({"content": "TOKEN"}), chat_ending("stop"), chat_call),
    "messages": Format(
        '"tool_result"',
        anthropic.event("content_block_delta", index=0, delta={"type": "text_delta", "text": "TOKEN"}),
        message_ending("end_turn"),
        lambda tool: block_start(type="tool_use", id="call", name=tool, input={}) + message_ending("tool_use"),
        anthropic.event("message_start", message={"id": "msg_1", "role": "assistant", "content": [], "usage": COUNTS}),
        block_start(type="text", text=""),
    ),
    "responses": Format(
        '"function_call_output"',
        responses.event("output_text.delta", delta="TOKEN", **DELTA_FIELDS),
        COMPLETED,
        response_call,
        responses.event("created", response={"id": "resp_1", "status": "in_progress"}),
    ),
    "streamGenerateContent": Format(
        '"functionResponse"',
        sse(gemini.candidate({"text": "TOKEN"}) | GEMINI_FIELDS),
        sse(gemini.candidate({"text": ""}, finishReason="STOP") | GEMINI_FIELDS),
        lambda tool: sse(gemini.candidate({"functionCall": {"name": tool}}, finishReason="STOP") | GEMINI_FIELDS),
    ),
}


def format_at(path):
    return next(wire for ending, wire in FORMATS.items() if path.endswith(ending))
