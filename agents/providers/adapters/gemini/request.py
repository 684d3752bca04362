"""Turns a Prompt into a request to generate content."""

from agents.providers.adapters.common.images import as_base64, with_result_images_apart
from agents.providers.adapters.common.request import (
    NO_ASSISTANT_TURN,
    NO_USER_TURN,
    Json,
    Request,
    description_of,
    enforced_schema,
    given,
    is_blank,
    names_in,
    own_reasoning,
    result_text,
)
from agents.providers.adapters.common.tool_schemas import portable_schema
from agents.providers.endpoint import Endpoint
from agents.providers.events import Prompt, PromptMessage
from agents.providers.quirks import Quirk

# Google's own stand-in for the signature of a call that another model made. Gemini 3 refuses a step without one.
NO_SIGNATURE = "skip_thought_signature_validator"
THINKING_BUDGETS = {"none": 0, "low": 1_024, "medium": 8_192, "high": 24_576}
MAX_STOPS = 5


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    names = names_in(endpoint, prompt)
    declarations = [
        {
            "name": names[tool.id],
            "description": description_of(tool, names),
            "parametersJsonSchema": portable_schema(tool.input_schema),
        }
        for tool in prompt.tools
    ]
    body = given(
        systemInstruction={"parts": [{"text": prompt.system}]} if prompt.system else None,
        tools=[{"functionDeclarations": declarations}] if declarations else None,
        contents=_contents(endpoint, prompt, names),
        generationConfig=_settings(endpoint, prompt),
    )
    return Request(body, names)


def _is_before_3(endpoint: Endpoint) -> bool:
    return any(name in endpoint.model for name in ("gemini-1", "gemini-2", "gemma"))


def _settings(endpoint: Endpoint, prompt: Prompt) -> Json:
    settings = given(
        temperature=prompt.temperature,
        maxOutputTokens=prompt.max_output_tokens,
        stopSequences=list(prompt.stop[:MAX_STOPS]),
    )
    if effort := prompt.reasoning_effort:
        by_budget = _is_before_3(endpoint) or Quirk.THINKS_BY_BUDGET in endpoint.quirks
        level = {"thinkingLevel": "MINIMAL" if effort == "none" else effort.upper()}
        settings["thinkingConfig"] = ({"thinkingBudget": THINKING_BUDGETS[effort]} if by_budget else level) | {
            "includeThoughts": effort != "none"
        }
    # Before Gemini 3, a request cannot have both.
    if (schema := enforced_schema(endpoint, prompt)) and not (prompt.tools and _is_before_3(endpoint)):
        settings |= {"responseMimeType": "application/json", "responseJsonSchema": portable_schema(schema)}
    return settings


def _contents(endpoint: Endpoint, prompt: Prompt, names: dict[str, str]) -> list[Json]:
    contents: list[Json] = []
    called, previous = dict[str, str](), ""
    for message in with_result_images_apart(prompt.messages) if _is_before_3(endpoint) else prompt.messages:
        if message.role == "assistant":
            called = {call.id: names[call.tool] for call in message.calls} or called
            parts = _answer(message, endpoint, names)
        else:
            parts = (
                [_result(message, called[message.call_id])]
                if message.role == "tool"
                else _images(message) + _text(message.content)
            )
        if not parts:
            continue
        if message.role == previous:
            contents[-1]["parts"] += parts
            continue
        if (previous, message.role) == ("", "assistant"):
            contents.append({"role": "user", "parts": _text(NO_USER_TURN)})
        elif (previous, message.role) == ("tool", "user"):
            contents.append({"role": "model", "parts": _text(NO_ASSISTANT_TURN)})
        contents.append({"role": "model" if message.role == "assistant" else "user", "parts": parts})
        previous = message.role
    return contents


def _answer(message: PromptMessage, endpoint: Endpoint, names: dict[str, str]) -> list[Json]:
    reasoning = own_reasoning(message, endpoint)
    kept, parts = reasoning.opaque if reasoning else {}, _text(message.content)
    of_text = kept.get("message", {}).get("provider_specific_fields", {}).get("thought_signatures") or [None]
    for place, call in enumerate(message.calls):
        signature = kept.get("calls", {}).get(call.id, {}).get("provider_specific_fields", {}).get("thought_signature")
        if not (signature or place):
            signature = of_text[-1] or (None if _is_before_3(endpoint) else NO_SIGNATURE)
        parts.append(
            {"functionCall": {"name": names[call.tool], "args": call.arguments}} | given(thoughtSignature=signature)
        )
    if parts and not message.calls:
        parts[-1] |= given(thoughtSignature=of_text[-1])
    has_thoughts = parts and reasoning and reasoning.text and kept.get("text_field")
    return [{"text": reasoning.text, "thought": True}, *parts] if reasoning and has_thoughts else parts


def _result(message: PromptMessage, name: str) -> Json:
    response = {"error" if message.is_error else "output": result_text(message)}
    return {"functionResponse": {"name": name, "response": response} | given(parts=_images(message))}


def _images(message: PromptMessage) -> list[Json]:
    return [{"inlineData": {"mimeType": image.media_type, "data": as_base64(image)}} for image in message.images]


def _text(text: str) -> list[Json]:
    return [] if is_blank(text) else [{"text": text}]
