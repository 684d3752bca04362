"""Reading a request for a chat completion. Fields that are not named here are ignored: the agent's settings apply."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from agents.runs import limits
from agents.runs.models import MessageRole
from agents.runs.requests import Said
from primer_site.core.errors import TooLarge

SYSTEM_ROLES = ("system", "developer")
NO_TOOLS = "A client cannot send tools, tool calls or their results. The agent calls its own tools, through its gate."


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]})
class Content(serializers.Field):
    def to_internal_value(self, data: Any) -> str:
        text = "\n".join(map(_text_of, data)) if isinstance(data, list) else data
        if not isinstance(text, str):
            raise ValidationError("Give a text, or a list of text parts.")
        if len(text) > limits.MAX_MESSAGE_LENGTH:
            raise TooLarge(f"A message has {len(text):,} characters, and the limit is {limits.MAX_MESSAGE_LENGTH:,}.")
        return text


def _text_of(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return text
    raise ValidationError("Only parts of type text are taken, and no images, audio or files.", "unsupported_value")


def _refuse_tools(tools: Any) -> None:
    if tools:
        raise ValidationError(NO_TOOLS, "unsupported_parameter")


def _no_tools() -> serializers.Field:
    return serializers.JSONField(required=False, allow_null=True, validators=[_refuse_tools], help_text="Refused.")


class CompletionMessageSerializer(serializers.Serializer):
    role = serializers.ChoiceField([*SYSTEM_ROLES, "user", "assistant", "tool", "function"])
    content = Content(required=False, allow_null=True)
    tool_calls = _no_tools()

    def validate_role(self, role: str) -> str:
        _refuse_tools(role in ("tool", "function"))
        return role


class StreamOptionsSerializer(serializers.Serializer):
    include_usage = serializers.BooleanField(required=False, allow_null=True)


class CompletionSerializer(serializers.Serializer):
    tools = _no_tools()
    functions = _no_tools()
    model = serializers.CharField(help_text="An agent's id.")
    messages = serializers.ListField(child=CompletionMessageSerializer(), allow_empty=False)
    stream = serializers.BooleanField(required=False, allow_null=True)
    stream_options = StreamOptionsSerializer(required=False, allow_null=True)
    n = serializers.IntegerField(required=False, allow_null=True, min_value=1, max_value=1)
    response_format = serializers.DictField(required=False, allow_null=True, help_text="Only the type text.")

    def to_internal_value(self, data: Any) -> Any:
        match data:
            case {"messages": list(messages)} if len(messages) > limits.MAX_REQUEST_MESSAGES:
                raise TooLarge(f"A request may hold {limits.MAX_REQUEST_MESSAGES:,} messages.")
        return super().to_internal_value(data)

    def validate_messages(self, messages: list[dict[str, Any]]) -> list[Said]:
        said = [Said(message["role"], message.get("content") or "") for message in messages]
        last = next((each for each in reversed(said) if each.role not in SYSTEM_ROLES), None)
        if last is None or last.role != MessageRole.USER or not last.text.strip():
            raise ValidationError("The conversation must end with a user message that is not blank.")
        return [each for each in said if each.text.strip()]

    def validate_response_format(self, wanted: dict[str, Any] | None) -> dict[str, Any] | None:
        if wanted and wanted.get("type") != "text":
            raise ValidationError("An agent answers in text. Ask for the format in a message.", "unsupported_value")
        return wanted

    @property
    def conversation(self) -> list[Said]:
        return [each for each in self.validated_data["messages"] if each.role not in SYSTEM_ROLES]

    @property
    def system_text(self) -> str:
        return "\n\n".join(each.text for each in self.validated_data["messages"] if each.role in SYSTEM_ROLES)

    @property
    def wants_usage(self) -> bool:
        return bool((self.validated_data.get("stream_options") or {}).get("include_usage"))
