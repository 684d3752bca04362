from datetime import datetime
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agents.workspaces.api import RefField
from agents.workspaces.models import Repository, Workspace
from primer_site.core import access
from primer_site.core.api.base import DefinitionViewSet, ReplacingSerializer, Router, StrictSerializer, user_of
from primer_site.core.api.fields import KnownRow
from primer_site.core.models import User
from sessions.triggers import webhooks
from sessions.triggers.firing import fire_now
from sessions.triggers.models import SETTINGS, Firing, Trigger


class TimeField(serializers.DateTimeField):
    """Leaves a time with no offset as it is, for the model to place in the trigger's zone."""

    def enforce_timezone(self, value: datetime) -> datetime:
        return super().enforce_timezone(value) if value.tzinfo else value


class TriggerSerializer(ReplacingSerializer):
    at = TimeField(required=False, allow_null=True, help_text="With no offset, it is in `timezone`.")
    secret = serializers.CharField(
        required=False, write_only=True, trim_whitespace=False, help_text="Never read back. Left out, it is kept."
    )
    input = serializers.JSONField(
        required=False,
        allow_null=True,
        help_text="Any JSON. Its strings may hold {{ CEL }} over body, headers and time.",
    )
    run_as = serializers.SlugRelatedField(
        "username",
        queryset=User.objects.all(),
        required=False,
        allow_null=True,
        help_text="Whoever made it. Send your own name to take it over. Left out, it is kept.",
    )
    workspace = KnownRow(Workspace.objects.all(), help_text="All its sessions work in this one.")
    repository = KnownRow(Repository.objects.all(), help_text="Each session gets a fresh clone of this.")
    ref = RefField()
    next_times = serializers.ListField(child=serializers.DateTimeField(), read_only=True)

    class Meta:
        model = Trigger
        fields = ["id", *SETTINGS, "secret", "run_as", "next_at", "next_times", "failures", "last_failure"]
        fields += ["managed_by", "created_at", "updated_at"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self.instance, Trigger):
            attrs["run_as"] = attrs.get("run_as") or self.instance.run_as
        # Naming a workspace or a repository replaces the other, and so does naming an agent or a graph.
        if attrs.get("workspace"):
            attrs = {"repository": None, "ref": ""} | attrs
        elif "repository" in attrs:
            attrs = ({"workspace": None} if attrs["repository"] else {"ref": ""}) | attrs
        return {"agent": None, "graph": None} | attrs if attrs.get("agent") or attrs.get("graph") else attrs


class FiringSerializer(serializers.ModelSerializer):
    session = serializers.CharField(source="session_id", allow_null=True)

    class Meta:
        model = Firing
        fields = ["id", "cause", "status", "detail", "session", "due_at", "delivery", "idempotency_key", "created_at"]


class FireSerializer(StrictSerializer):
    body = serializers.JSONField(required=False, write_only=True, help_text="What the input's `body` is to be.")
    headers = serializers.DictField(child=serializers.CharField(allow_blank=True), required=False, write_only=True)


class StartedSerializer(serializers.Serializer):
    session = serializers.CharField(allow_null=True, help_text="Null if the trigger's `when` was false.")


def started(firing: Firing) -> Response:
    if firing.status == Firing.Status.FAILED:
        raise ValidationError(firing.detail, "firing_failed")
    return Response({"session": firing.session_id}, status.HTTP_202_ACCEPTED)


class TriggerViewSet(DefinitionViewSet):
    """A schedule, a single time or a webhook that starts sessions, as the user in `run_as`."""

    write_action = access.CHANGE

    queryset = Trigger.objects.select_related("run_as")
    serializer_class = TriggerSerializer
    search_fields = ["id", "description"]
    filterset_fields = ["kind", "enabled", "agent", "graph", "managed_by"]

    @extend_schema(responses={202: StartedSerializer})
    @action(["POST"], detail=True, serializer_class=FireSerializer, write_action=access.USE)
    def fire(self, request: Request, pk: str) -> Response:
        """Start a session now, even if the trigger is off."""
        trigger, given = self.get_object(), self.get_serializer(data=request.data)
        given.is_valid(raise_exception=True)
        return started(fire_now(trigger.id, user_of(request), **given.validated_data))

    @extend_schema(responses=FiringSerializer(many=True))
    @action(detail=True, serializer_class=FiringSerializer, filter_backends=[])
    def firings(self, request: Request, pk: str) -> Response:
        """The history, newest first."""
        page = self.paginate_queryset(self.get_object().firings.all())
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class Hook(APIView):
    authentication_classes = []
    permission_classes = [AllowAny]
    more_errors = {"429": "Too many deliveries. Retry-After says how long to wait."}

    @extend_schema(
        operation_id="hooks_deliver",
        tags=["triggers"],
        request={"application/json": OpenApiTypes.ANY, "application/x-www-form-urlencoded": OpenApiTypes.OBJECT},
        responses={202: StartedSerializer},
        parameters=[
            OpenApiParameter(name, str, "header")
            for name in ("X-Hub-Signature-256", "X-GitHub-Delivery", "Idempotency-Key")
        ],
    )
    def post(self, request: Request, trigger_id: str) -> Response:
        """Fire a webhook trigger, signed as its `signature` says. A repeated id or key gives the first session."""
        return started(webhooks.receive(trigger_id, request._request))


router = Router()
router.register("triggers", TriggerViewSet)
