from django.db.models import QuerySet
from django.http import HttpResponseBase
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from agents.record.models import RecordedCall
from agents.runs.serializers import DecidedSerializer
from primer_site.core import access
from primer_site.core.api import exports
from primer_site.core.api.base import Ids, Router, user_of
from primer_site.core.api.fields import TextOrNull
from primer_site.core.api.filters import TimeFilters
from primer_site.core.models import Role


class RecordedCallSerializer(serializers.ModelSerializer):
    end_user = TextOrNull()
    agent = TextOrNull()
    arguments = serializers.JSONField(read_only=True)
    asked_arguments = serializers.JSONField(read_only=True, allow_null=True, help_text="If an approver changed them.")
    decided_by = Ids(read_only=True)
    decisions = DecidedSerializer(many=True, read_only=True)
    requesters = Ids(read_only=True, help_text="Whoever else fired or steered its session.")
    reason = TextOrNull(help_text="Why it was denied, or its outcome is unknown.")

    class Meta:
        model = RecordedCall
        fields = read_only_fields = (
            *("id", "at", "user", "end_user", "agent", "run", "tool", "arguments", "status", "decided_by"),
            *("decisions", "requesters", "asked_arguments", "reason"),
        )


class RecordFilters(TimeFilters):
    class Meta:
        model = RecordedCall
        fields = ["tool", "user", "end_user", "agent", "run", "status"]


class RecordViewSet(viewsets.ReadOnlyModelViewSet):
    """Each call that acts, was blocked or was asked about. Newest first."""

    read_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = RecordedCall.objects.none()
    serializer_class = RecordedCallSerializer
    filterset_class = RecordFilters
    search_fields = ["search_text"]

    def get_queryset(self) -> QuerySet[RecordedCall]:
        return access.restrict(RecordedCall, user_of(self.request)).defer("search_text")

    @exports.schema
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """Every call that the filters keep, streamed."""
        return exports.export(self, request, "calls")


router = Router()
router.register("calls", RecordViewSet)
