from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.access import may_read_prompts
from agents.models import SETTINGS, Agent, AgentVersion, Effort
from primer_site.core.api.base import Ids, ReplacingSerializer, StrictSerializer
from toolsets.access import is_closed

TEXTS = {"type": "array", "items": {"type": "string"}}


class OptionalText(serializers.CharField):
    """Null clears it, and a number is not taken for text."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, allow_blank=True, allow_null=True, **kwargs)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        if isinstance(data, int | float):
            self.fail("invalid")
        return super().run_validation("" if data is None else data)


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        return super().to_internal_value(data)


@extend_schema_field(TEXTS)
class TextList(serializers.Field):
    """The model checks the items, so that an error names the field and not a place in it."""

    default_error_messages = {"not_a_list": "Give a list of texts."}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, allow_null=True, **kwargs)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation([] if data is None else data)

    def to_internal_value(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            self.fail("not_a_list")
        return data

    def to_representation(self, value: list[str]) -> list[str]:
        return value


@extend_schema_field({"oneOf": [TEXTS, {"type": "string"}]})
class PromptParts(TextList):
    def to_internal_value(self, data: Any) -> list[Any]:
        return [data] if isinstance(data, str) else super().to_internal_value(data)


class FallbackSerializer(StrictSerializer):
    provider = serializers.CharField()
    model = serializers.CharField()


class EffortField(serializers.ChoiceField):
    """Null leaves it to the model."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Effort.choices, required=False, allow_null=True, allow_blank=True, **kwargs)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation("" if data is None else data)

    def to_representation(self, value: str) -> Any:
        return value or None


class AgentSerializer(ReplacingSerializer):
    fallbacks = serializers.ListField(
        child=FallbackSerializer(), required=False, allow_null=True, help_text="Tried in order when a model is down."
    )
    reasoning_effort = EffortField()
    output_schema = serializers.DictField(
        required=False, allow_null=True, help_text="The JSON Schema that every final answer must fit."
    )
    name = OptionalText(help_text="What people see in place of its id.")
    starters = TextList(help_text="First messages that are offered as buttons.")
    skills = Ids(help_text="With any, it is told of them and gets `system__load_skill`.")
    description = OptionalText()
    tools = TextList(help_text="Scoped ids, such as system__current_time. Nothing else can be called.")
    system_prompt = PromptParts(help_text="Parts, joined by a blank line and sent verbatim. A string is one part.")
    compaction_prompt = OptionalText(trim_whitespace=False)
    temperature = Number(required=False, allow_null=True, help_text="Null leaves it to the provider.")
    collections = Ids(help_text="What `knowledge__search` and `knowledge__read` reach, if they are among its tools.")
    groups = Ids(help_text="Members outside them cannot see or run it.")
    keep_removed_tools = serializers.BooleanField(
        write_only=True, required=False, help_text="Let sessions in flight finish with the tools that this removes."
    )
    denied_tools = serializers.ListField(
        child=serializers.CharField(), read_only=True, help_text="Taken from a managed agent. A sync leaves them out."
    )
    version = serializers.IntegerField(
        required=False,
        allow_null=True,
        help_text="Counts the edits, and cannot be set. Send the one you read to get a 409 if there is a newer one.",
    )

    class Meta:
        model = Agent
        fields = ["id", *SETTINGS, "keep_removed_tools", "kept_tools", "denied_tools", "version", "managed_by"]
        fields += ["created_at", "updated_at"]

    def to_representation(self, agent: Agent) -> dict[str, Any]:
        shape = super().to_representation(agent)
        if (request := self.context.get("request")) and not may_read_prompts(request.user):
            del shape["system_prompt"], shape["compaction_prompt"]
        if request:
            shape["collections"] = [each for each in shape["collections"] if not is_closed(each, request.user)]
        return shape

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        started_from = attrs.pop("version", None)
        if isinstance(self.instance, Agent) and started_from is not None:
            self.instance.require_version(started_from)
        return attrs


class KeptToolSerializer(StrictSerializer):
    tool = serializers.CharField(trim_whitespace=False)


class AgentVersionSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="number")
    starters = serializers.ListField(child=serializers.CharField())
    collections = Ids()
    skills = Ids()
    groups = Ids()
    fallbacks = serializers.ListField(child=FallbackSerializer())
    reasoning_effort = EffortField()
    output_schema = serializers.DictField(allow_null=True)
    tools = serializers.ListField(child=serializers.CharField())
    system_prompt = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = AgentVersion
        fields = ["version", "agent", *SETTINGS, "created_by", "created_at"]


class ProblemSerializer(serializers.Serializer):
    code = serializers.CharField(
        help_text="model_missing, temperature_out_of_range, too_many_tools, fallback_unusable, toolset_unreachable, "
        "tool_missing, tool_changed or search_not_set_up"
    )
    detail = serializers.CharField()
    diff = serializers.CharField(help_text="For tool_changed, the pinned text against the server's.")


class AgentStatusSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    problems = ProblemSerializer(many=True)
    reads_untrusted = serializers.ListField(
        child=serializers.CharField(), source="exposure.reads_untrusted", help_text="Tools with untrusted results."
    )
    guarded = serializers.SerializerMethodField(help_text="The targets of each tool that acts.")

    def get_guarded(self, status: Any) -> dict[str, list[str]]:
        return {tool_id: list(marks.targets) for tool_id, marks in status.exposure.acting.items()}
