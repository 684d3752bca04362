"""The public shapes of messages, runs, calls and inbox items, for the API and the sockets alike."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.runs import limits
from agents.runs.models import InboxItem, Message, Run, RunStatus, Step, ToolCall
from agents.runs.sources import open_citations
from primer_site.core.api.base import StrictSerializer
from primer_site.core.api.fields import TextOrNull
from primer_site.core.db import fast_rows


class AskedCallSerializer(serializers.Serializer):
    id = serializers.CharField()
    tool = serializers.CharField()
    arguments = serializers.JSONField()


class AttachedSerializer(serializers.Serializer):
    id = serializers.CharField()
    name = serializers.CharField()
    media_type = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes, as stored.")


class CitationSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    collection = serializers.CharField(allow_null=True, help_text="Null for a result of a web search.")
    document = serializers.CharField(help_text="Its path, or a web page's address.")
    title = serializers.CharField(required=False, help_text="Only for a web page.")
    page = serializers.IntegerField()
    quote = serializers.CharField()
    url = serializers.CharField(help_text="The console's page that shows it in its document, or the web page.")


class MessageSerializer(serializers.ModelSerializer):
    citations = serializers.SerializerMethodField()
    author = TextOrNull(help_text="The user who wrote it.")
    agent = TextOrNull()
    model = TextOrNull(help_text="On an answer: what wrote it, as provider/model.")
    broken_text = TextOrNull(help_text="On the notice of an answer that broke off, the text that had come.")
    run = TextOrNull(source="run_id")
    client_id = TextOrNull()
    tool_call_id = TextOrNull()
    tool_calls = serializers.SerializerMethodField()
    reasoning = serializers.SerializerMethodField()
    attachments = serializers.SerializerMethodField()

    class Meta:
        model = Message
        fields = read_only_fields = (
            *("seq", "role", "content", "author", "agent", "tool_calls", "tool_call_id", "is_error"),
            *("attachments", "reasoning", "broken_text", "run", "client_id", "created_at", "model", "is_fallback"),
            "citations",
        )

    @extend_schema_field(CitationSerializer(many=True))
    def get_citations(self, message: Message) -> list[dict[str, Any]]:
        request = self.context.get("request")
        return open_citations(message.citations, request.user if request else None)

    @extend_schema_field(AskedCallSerializer(many=True))
    def get_tool_calls(self, message: Message) -> list[dict[str, Any]]:
        return message.tool_calls or []

    @extend_schema_field(AttachedSerializer(many=True))
    def get_attachments(self, message: Message) -> list[dict[str, Any]]:
        return [attached_json(file) for file in message.attachments or ()]

    def get_reasoning(self, message: Message) -> str | None:
        return (message.reasoning or {}).get("text") or None


class CallSerializer(serializers.ModelSerializer):
    arguments = serializers.JSONField(read_only=True)
    result = serializers.SerializerMethodField()

    class Meta:
        model = ToolCall
        fields = read_only_fields = ("id", "tool", "arguments", "status", "result", "started_at", "ended_at")

    def get_result(self, call: ToolCall) -> str | None:
        return call.result if call.is_settled else None


class UsageSerializer(serializers.Serializer):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField(help_text="Part of the input.")
    cache_write_tokens = serializers.IntegerField(help_text="Part of the input.")
    reasoning_tokens = serializers.IntegerField(help_text="Part of the output.")
    total_tokens = serializers.SerializerMethodField()
    estimated = serializers.BooleanField(source="usage_estimated")

    def get_total_tokens(self, row: Run | Step) -> int:
        return row.input_tokens + row.output_tokens


class RunErrorSerializer(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()


class RunSummarySerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(RunStatus.choices, source="status_shown", read_only=True)
    agent = TextOrNull(source="agent_name")
    parent = TextOrNull(source="parent_id")  # type: ignore[assignment]
    output = serializers.JSONField(read_only=True, allow_null=True)
    output_json = serializers.JSONField(read_only=True, allow_null=True, help_text="With an output schema.")
    stop_reason = TextOrNull()
    error = serializers.SerializerMethodField()
    usage = UsageSerializer(source="*", read_only=True, help_text="With every run below it.")
    wake_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="When a provider's pause ends.")

    class Meta:
        model = Run
        fields: tuple[str, ...] = (
            *("id", "kind", "status", "agent", "parent", "output", "output_json", "stop_reason", "error", "usage"),
            *("wake_at", "created_at", "ended_at"),
        )

    @extend_schema_field(RunErrorSerializer(allow_null=True))
    def get_error(self, run: Run) -> dict[str, str] | None:
        return {"code": run.error_code, "detail": run.error_detail} if run.error_code else None


class RunSerializer(RunSummarySerializer):
    tool_calls = serializers.SerializerMethodField()

    class Meta(RunSummarySerializer.Meta):
        fields = (*RunSummarySerializer.Meta.fields, "tool_calls")

    @extend_schema_field(CallSerializer(many=True))
    def get_tool_calls(self, run: Run) -> list[dict[str, Any]]:
        calls = fast_rows.find(ToolCall, run_id=run.id) if run.call_count else []
        return [call_json(call) for call in sorted(calls, key=lambda call: call.position)]


class StepSerializer(serializers.ModelSerializer):
    usage = UsageSerializer(source="*", read_only=True)

    class Meta:
        model = Step
        fields = read_only_fields = (
            *("number", "provider", "model", "message_seq", "finish", "usage"),
            *("started_at", "first_token_at", "ended_at"),
        )


class GuardSourceSerializer(serializers.Serializer):
    tool = serializers.CharField()
    call = serializers.CharField()


class GuardSerializer(serializers.Serializer):
    values = serializers.ListField(child=serializers.CharField(), help_text="What nobody on the team named.")
    sources = GuardSourceSerializer(many=True, help_text="The calls whose results first held them.")


class DecidedSerializer(serializers.Serializer):
    user = serializers.CharField()
    decision = serializers.ChoiceField(["approve", "reject"])
    reason = serializers.CharField(default="")
    at = serializers.DateTimeField()


class ItemSerializer(serializers.ModelSerializer):
    requester = serializers.CharField(source="owner.username", read_only=True)
    agent_said = TextOrNull(help_text="What the agent wrote just before the call.")
    decisions = DecidedSerializer(many=True, read_only=True)
    waiting_for = TextOrNull(help_text="Where approvers are named, whose consent is still needed.")
    run = TextOrNull(source="run_id")
    call = TextOrNull(source="call_id")
    agents = serializers.ListField(child=serializers.CharField(), source="chain", read_only=True)
    arguments = serializers.JSONField(read_only=True, allow_null=True)
    edited_arguments = serializers.JSONField(read_only=True, allow_null=True)
    choices = serializers.ListField(child=serializers.CharField(), read_only=True)
    tool = TextOrNull()
    question = TextOrNull()
    policy = TextOrNull()
    rule = TextOrNull()
    why = TextOrNull()
    decided_by = TextOrNull()
    reason = TextOrNull()
    answer = TextOrNull()
    form = serializers.JSONField(read_only=True, allow_null=True, help_text="On a form: {schema}, or {url} to visit.")
    toolset = TextOrNull()
    guard = GuardSerializer(read_only=True, allow_null=True)
    call_status = TextOrNull(help_text="What has become of an approved call.")

    class Meta:
        model = InboxItem
        fields = read_only_fields = (
            *("id", "kind", "status", "run", "tool", "arguments", "question", "choices", "call", "agents"),
            *("policy", "rule", "why", "guard", "owner_may_settle", "created_at", "expires_at"),
            *("decided_by", "decided_at", "edited_arguments", "reason", "answer", "call_status"),
            *("requester", "agent_said", "decisions", "waiting_for", "form", "toolset"),
        )


class MessageText(serializers.CharField):
    """Not trimmed, and as on the socket, a number is not taken for text."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(trim_whitespace=False, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class SendSerializer(StrictSerializer):
    content = MessageText(help_text=f"{limits.MAX_MESSAGE_LENGTH:,} characters at most.")
    client_id = serializers.CharField(
        required=False, allow_null=True, allow_blank=True, trim_whitespace=False, max_length=limits.MAX_CLIENT_ID_LENGTH
    )

    output_schema = serializers.DictField(
        required=False, allow_null=True, help_text="The JSON Schema that the answer must fit."
    )


class SentSerializer(serializers.Serializer):
    message = MessageSerializer()
    run = RunSerializer()


class DecisionSerializer(StrictSerializer):
    decision = serializers.ChoiceField(["approve", "reject"])
    arguments = serializers.DictField(required=False, allow_null=True)
    reason = serializers.CharField(required=False, allow_null=True, allow_blank=True)


class ManyDecisionsSerializer(StrictSerializer):
    items = serializers.ListField(child=serializers.CharField(), min_length=1, max_length=limits.MAX_DECIDED_AT_ONCE)
    decision = serializers.ChoiceField(["approve", "reject"])
    reason = serializers.CharField(
        required=False, allow_null=True, allow_blank=True, max_length=limits.MAX_REASON_LENGTH
    )


class OutcomeSerializer(serializers.Serializer):
    id = serializers.CharField()
    status = serializers.IntegerField(help_text="The HTTP status that deciding it alone would have had.")
    detail = TextOrNull()


class OutcomesSerializer(serializers.Serializer):
    results = OutcomeSerializer(many=True)


class AnswerSerializer(StrictSerializer):
    answer = serializers.CharField(trim_whitespace=False)


# Building a serializer's fields costs twenty times as much as using them, so these are built once.
attached_json = AttachedSerializer().to_representation
message_json = MessageSerializer().to_representation
call_json = CallSerializer().to_representation
run_json = RunSerializer().to_representation
item_json = ItemSerializer().to_representation
