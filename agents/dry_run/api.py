from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agents.dry_run.evaluation import dry_run
from primer_site.core.api.base import user_of, validated
from primer_site.core.models import Role
from toolsets import catalog
from toolsets.api import PolicySerializer
from toolsets.gate.rules import Action, validate_rules
from toolsets.guard import known_targets
from toolsets.models import Policy


class DraftPolicySerializer(PolicySerializer):
    def validate_rules(self, rules: list[Any]) -> list[Any]:
        validate_rules(rules)
        return rules

    def validate_known_targets(self, patterns: list[str]) -> list[str]:
        return known_targets.cleaned(patterns)

    def validate_toolset(self, toolset: str) -> str:
        if toolset not in catalog.toolset_ids():
            raise serializers.ValidationError(f"There is no toolset {toolset}.")
        return toolset


class ChangedCallSerializer(serializers.Serializer):
    tool = serializers.CharField()
    created_at = serializers.DateTimeField()
    before = serializers.ChoiceField(Action.choices, help_text="Under the policies that are saved now.")
    after = serializers.ChoiceField(Action.choices)
    rule = serializers.CharField(help_text="The rule that decided, or empty for `otherwise`.")
    reason = serializers.CharField()
    user = serializers.CharField(allow_null=True)
    arguments = serializers.JSONField(allow_null=True, help_text="Null for a call that you may not see.")


class DryRunSerializer(serializers.Serializer):
    calls = serializers.IntegerField()
    allowed = serializers.IntegerField()
    asked = serializers.IntegerField()
    blocked = serializers.IntegerField()
    left_out = serializers.IntegerField(help_text="Recent calls that you may not see, which were not judged.")
    changes = ChangedCallSerializer(many=True)


class DryRunViewSet(viewsets.GenericViewSet):
    serializer_class = DraftPolicySerializer
    read_role = write_role = Role.OPERATOR

    @extend_schema(responses={200: DryRunSerializer})
    def create(self, request: Request) -> Response:
        """What this policy would do to the recent calls of its tool. Nothing runs, and nothing is saved."""
        draft = Policy(**validated(DraftPolicySerializer, request))
        return Response(DryRunSerializer(dry_run(draft, user_of(request))).data)
