"""A client's messages as a conversation that any provider accepts, in which each past call has its result."""

from dataclasses import replace
from typing import Any

from agents.providers.adapters.common.tool_calls import MAX_NAME_LENGTH, parse_arguments
from agents.runs.client_requests import PastCall, PastMessage

NO_RESULT = "No result was given for this call."


def conversation_in(messages: list[dict[str, Any]]) -> list[PastMessage]:
    conversation: list[PastMessage] = []
    # The client's id for each call of the last answer that has no result yet, by the call's place.
    unanswered: dict[int, Any] = {}
    for message in messages:
        text = message.get("content") or ""
        if message["role"] in ("user", "assistant"):
            asked = _calls_of(message) if message["role"] == "assistant" else []
            unanswered = {place: call.get("id") for place, call in enumerate(asked)}
            conversation.append(
                PastMessage(message["role"], text, tuple(map(_without_result, asked)), tuple(message["images"]))
            )
        elif places := [place for place, id in unanswered.items() if message.get("tool_call_id") in (id, None, "")]:
            del unanswered[places[0]]
            calls = list(conversation[-1].calls)
            calls[places[0]] = replace(calls[places[0]], result=text, is_error=False)
            conversation[-1] = replace(conversation[-1], calls=tuple(calls))
        else:
            # A client that trims its history may keep a result and drop its call.
            name, unanswered = (message.get("name") or "tool")[:MAX_NAME_LENGTH], {}
            conversation.append(PastMessage("assistant", "", (PastCall(name, {}, text),)))
    return [said for said in conversation if said.calls or said.images or said.text.strip()]


def _calls_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    return message.get("tool_calls") or ([{"function": old}] if (old := message.get("function_call")) else [])


def _without_result(call: dict[str, Any]) -> PastCall:
    function = call.get("function", {})
    given = function.get("arguments")
    arguments = parse_arguments(given)[0] if isinstance(given, str) else given if isinstance(given, dict) else {}
    return PastCall(function.get("name", "tool"), arguments, NO_RESULT, is_error=True)
