"""Reading a request for a chat completion. Fields that are not named here, such as `tools`, are ignored."""

import hashlib
import itertools
import json
import re
from base64 import b64decode, b64encode
from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from agents.limits import MAX_OUTPUT_TOKENS, validate_output_schema
from agents.models import Effort
from agents.providers.adapters.common.tool_calls import MAX_NAME_LENGTH
from agents.runs import limits
from agents.runs.client_requests import PastMessage, RequestIdentity
from agents.runs.prompt.attachments import Attached
from agents.serializers import Number
from chats.completions.conversation import conversation_in
from primer_site.core.api.end_users import as_end_user
from primer_site.core.errors import TooLarge
from primer_site.core.files.pictures import read_picture
from primer_site.core.ids import new_id
from primer_site.core.text import storable

SYSTEM_ROLES = ("system", "developer")
RESULT_ROLES = ("tool", "function")
MAX_STOPS, MAX_STOP_LENGTH = 16, 1_000
MAX_KEY_LENGTH = 255
MAX_IMAGES = 20
EFFORTS = {each: each for each in Effort.values} | {"minimal": "low", "xhigh": "high", "max": "high"}


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]})
class Content(serializers.Field):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        parts = data if isinstance(data, list) else ()
        images = [part for part in parts if _is_image(part)]
        text = "\n".join(_text_of(part) for part in parts if not _is_image(part)) if isinstance(data, list) else data
        if not isinstance(text, str):
            raise ValidationError("Give a text, or a list of text parts.")
        if len(text) > limits.MAX_MESSAGE_LENGTH:
            raise TooLarge(f"A message has {len(text):,} characters, and the limit is {limits.MAX_MESSAGE_LENGTH:,}.")
        return {"text": text, "images": images}


def _is_image(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") == "image_url"


def _picture(part: dict[str, Any], number: int) -> Attached:
    match part.get("image_url"):
        case {"url": str(url)} | str(url) if url.startswith("data:") and ";base64," in url[:100]:
            try:
                picture = read_picture(f"number {number}", b64decode(url.partition(",")[2]))
            except (ValueError, DjangoValidationError):
                picture = None
            if picture is None:
                raise ValidationError(f"Image {number} is not a whole PNG, JPEG, GIF or WebP file.", "invalid_image")
            return Attached(
                new_id("file", 20),
                f"image {number}",
                picture.media_type,
                len(picture.data),
                data=b64encode(picture.data).decode(),
            )
    raise ValidationError(
        "Give an image as a data: URL in base64. primer fetches no address for a client.", "invalid_image_url"
    )


def _text_of(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return text
    raise ValidationError("Only parts of type text or image_url are taken, and no audio or files.", "unsupported_value")


def _refuse_forcing(choice: Any) -> None:
    match choice:
        case "auto" | "none" | {"type": "auto" | "none"} | {"allowed_tools": {"mode": "auto"}}:
            return
    advice = "The agent calls its own tools, through its gate, so none of a client's can be forced."
    raise ValidationError(advice, "unsupported_parameter")


def _tool_choice() -> serializers.Field:
    return serializers.JSONField(
        required=False, allow_null=True, validators=[_refuse_forcing], help_text="auto or none."
    )


def _token_cap() -> serializers.Field:
    """Clients of llama.cpp write -1 for no cap."""
    return serializers.IntegerField(required=False, allow_null=True, min_value=-1)


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
class Stops(serializers.ListField):
    child = serializers.CharField(trim_whitespace=False, allow_blank=True, max_length=MAX_STOP_LENGTH)

    def to_internal_value(self, data: Any) -> list[str]:
        return [stop for stop in super().to_internal_value([data] if isinstance(data, str) else data) if stop]


class FunctionSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    arguments = serializers.JSONField(required=False, allow_null=True)


class PastCallSerializer(serializers.Serializer):
    id = serializers.CharField(required=False, allow_null=True, allow_blank=True)
    function = FunctionSerializer(required=False)


class CompletionMessageSerializer(serializers.Serializer):
    role = serializers.ChoiceField([*SYSTEM_ROLES, "user", "assistant", *RESULT_ROLES])
    content = Content(required=False, allow_null=True)
    name = serializers.CharField(required=False, allow_null=True, allow_blank=True)
    tool_calls = serializers.ListField(
        child=PastCallSerializer(), required=False, allow_null=True, max_length=limits.MAX_CALLS_PER_STEP
    )
    function_call = FunctionSerializer(required=False, allow_null=True)
    tool_call_id = serializers.CharField(required=False, allow_null=True, allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        content = attrs.get("content") or {"text": "", "images": []}
        if content["images"] and attrs["role"] != "user":
            raise ValidationError({"content": "Only a user's message may hold an image."}, "unsupported_value")
        return attrs | {"content": content["text"], "images": content["images"]}


class StreamOptionsSerializer(serializers.Serializer):
    include_usage = serializers.BooleanField(required=False, allow_null=True)


class CompletionSerializer(serializers.Serializer):
    tool_choice = _tool_choice()
    function_call = _tool_choice()
    max_tokens = _token_cap()
    max_completion_tokens = _token_cap()
    temperature = Number(required=False, allow_null=True, min_value=0, max_value=2)
    stop = Stops(required=False, allow_null=True, max_length=MAX_STOPS)
    model = serializers.CharField(help_text="An agent's id.")
    messages = serializers.ListField(child=CompletionMessageSerializer(), allow_empty=False)
    stream = serializers.BooleanField(required=False, allow_null=True)
    stream_options = StreamOptionsSerializer(required=False, allow_null=True)
    n = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=1)
    response_format = serializers.DictField(
        required=False, allow_null=True, help_text="text, json_object or json_schema."
    )
    reasoning_effort = serializers.ChoiceField(list(EFFORTS), required=False, allow_null=True)
    user = serializers.JSONField(
        required=False, allow_null=True, help_text="The end user. Their messages are then untrusted text."
    )

    def to_internal_value(self, data: Any) -> Any:
        match data:
            case {"messages": list(messages)} if len(messages) + _count_calls(messages) > limits.MAX_REQUEST_MESSAGES:
                raise TooLarge(f"A request may hold {limits.MAX_REQUEST_MESSAGES:,} messages and past calls.")
        return super().to_internal_value(data)

    def validate_messages(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        turns = [message for message in messages if message["role"] not in SYSTEM_ROLES]
        asks = [each["role"] == "user" and bool(each["content"].strip() or each["images"]) for each in turns]
        if not (any(asks) and (asks[-1] or turns[-1]["role"] in RESULT_ROLES)):
            raise ValidationError("The conversation must end with a user message that is not blank.")
        if sum(len(each["images"]) for each in turns) > MAX_IMAGES:
            raise ValidationError(f"A request may hold {MAX_IMAGES} images.", "max_length")
        numbers = itertools.count(1)
        for message in turns:
            message["images"] = [_picture(part, next(numbers)) for part in message["images"]]
        return messages

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if zero := next((name for name in ("max_tokens", "max_completion_tokens") if attrs.get(name) == 0), None):
            raise ValidationError({zero: "Give 1 or more."}, "min_value")
        return attrs

    def validate_response_format(self, wanted: dict[str, Any] | None) -> dict[str, Any] | None:
        """Gives the output schema."""
        match wanted or {"type": "text"}:
            case {"type": "text"}:
                return None
            case {"type": "json_object"}:
                return {"type": "object"}
            case {"type": "json_schema", "json_schema": {"schema": schema}}:
                validate_output_schema(schema)
                return schema
        raise ValidationError("Give the type text, json_object, or json_schema with its schema.", "unsupported_value")

    @property
    def conversation(self) -> list[PastMessage]:
        return conversation_in([each for each in self.validated_data["messages"] if each["role"] not in SYSTEM_ROLES])

    @property
    def client_settings(self) -> dict[str, Any]:
        asked = self.validated_data
        caps = [cap for cap in (asked.get("max_tokens"), asked.get("max_completion_tokens")) if cap and cap > 0]
        cap = min([*caps, MAX_OUTPUT_TOKENS]) if caps else None
        client_settings = {
            "temperature": asked.get("temperature"),
            "max_output_tokens": cap,
            "stop": asked.get("stop") or None,
            "reasoning_effort": EFFORTS.get(asked.get("reasoning_effort")),
        }
        return {name: value for name, value in client_settings.items() if value is not None}

    @property
    def system_text(self) -> str:
        texts = (each.get("content") or "" for each in self.validated_data["messages"] if each["role"] in SYSTEM_ROLES)
        return "\n\n".join(text for text in texts if text.strip())

    @property
    def end_user(self) -> str:
        return as_end_user(self.validated_data.get("user"))

    @property
    def wants_usage(self) -> bool:
        return bool((self.validated_data.get("stream_options") or {}).get("include_usage"))


def _count_calls(messages: list[Any]) -> int:
    lists = (message.get("tool_calls") for message in messages if isinstance(message, dict))
    return sum(len(calls) for calls in lists if isinstance(calls, list))


def identity_of(request: Any) -> RequestIdentity:
    if len(key := storable(request.headers.get("Idempotency-Key", "").strip())) > MAX_KEY_LENGTH:
        raise ValidationError({"Idempotency-Key": f"It may have {MAX_KEY_LENGTH} characters."}, "max_length")
    # OpenAI's own clients count their retries here, and send no key.
    retries = request.headers.get("X-Stainless-Retry-Count", "")
    digest = hashlib.sha256(json.dumps(request.data, sort_keys=True).encode()).hexdigest()
    return RequestIdentity(digest, key, int(retries) if re.fullmatch("[0-9]{1,6}", retries) else 0)
