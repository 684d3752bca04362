from dataclasses import asdict
from typing import Any

from django.http import HttpResponseBase, JsonResponse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from agents.skills.api import Files
from agents.skills.files import as_content
from primer_site.core.api.base import Router, StrictModelSerializer, StrictSerializer, user_of
from primer_site.core.api.errors import error_response
from primer_site.core.ids import validate_id
from primer_site.core.models import Role
from primer_site.harnesses import limits
from primer_site.harnesses.exporting import export
from primer_site.harnesses.installing import Goal, Order, Plan
from primer_site.harnesses.models import Harness
from primer_site.harnesses.problems import Problem
from primer_site.harnesses.tasks import once_carried_out
from sessions.graphs.models import Graph
from sessions.triggers.models import Trigger

OUTDATED = "The harness or its parameters have changed since the preview, so nothing was applied."


class MemberSerializer(serializers.Serializer):
    kind = serializers.CharField(source="id_prefix")
    id = serializers.CharField()


class HarnessSerializer(serializers.ModelSerializer):
    parameters = serializers.DictField(source="shown_parameters", child=serializers.CharField())
    secret_names = serializers.ListField(source="secrets", child=serializers.CharField())
    definitions = MemberSerializer(many=True)

    class Meta:
        model = Harness
        fields = ["id", "description", "source", "ref", "path", "revision", "parameters", "secret_names"]
        fields += ["definitions", "created_at", "updated_at"]


class SyncSerializer(StrictModelSerializer):
    parameters = serializers.DictField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False, max_length=limits.MAX_PARAMETER_LENGTH),
        required=False,
        help_text="By name. On a sync, those left out are kept.",
    )
    preview = serializers.BooleanField(required=False, help_text="Answer with the plan, and change and run nothing.")
    digest = serializers.CharField(required=False, help_text="A plan's. If it no longer holds, the answer is a 409.")

    class Meta:
        model = Harness
        fields = ["source", "ref", "path", "parameters", "preview", "digest"]
        extra_kwargs: dict[str, Any] = {"source": {"required": False}, "ref": {"allow_null": True}}


class InstallSerializer(SyncSerializer):
    id = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, validators=[validate_id], help_text="Else the manifest's."
    )

    class Meta(SyncSerializer.Meta):
        fields = ["id", *SyncSerializer.Meta.fields]
        extra_kwargs = {"ref": {"allow_null": True}}


@extend_schema_field({"type": "array", "items": {"type": "object"}})
class Objects(serializers.JSONField):
    pass


class PlanSerializer(serializers.Serializer):
    id = serializers.CharField()
    description = serializers.CharField()
    revision = serializers.CharField()
    digest = serializers.CharField()
    parameters = Objects(help_text="Each is {name, kind, description, value, is_set, choices, is_redirected}.")
    changes = Objects(help_text="Each is {action: create | update | delete | keep, kind, id, fields}.")
    connections = Objects(help_text="What each toolset would run or reach: {toolset, command, url, names}.")
    repositories = serializers.DictField(child=serializers.CharField(), help_text="The URL of each, by its id.")
    applied = serializers.BooleanField()


class ExportSerializer(StrictSerializer):
    id = serializers.CharField(default="exported", validators=[validate_id], write_only=True)
    agents = serializers.PrimaryKeyRelatedField(queryset=Agent.objects.all(), many=True, default=[], write_only=True)
    graphs = serializers.PrimaryKeyRelatedField(queryset=Graph.objects.all(), many=True, default=[], write_only=True)
    triggers = serializers.PrimaryKeyRelatedField(
        queryset=Trigger.objects.all(), many=True, default=[], write_only=True
    )
    files = Files(read_only=True, help_text="Each text, by its path. A skill's file that is no text comes as base64.")


class HarnessViewSet(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet
):
    """Folders of definitions, installed from git or from the server's disk. Deleting one uninstalls it."""

    queryset = Harness.objects.all()
    serializer_class = HarnessSerializer
    read_role = write_role = Role.ADMIN
    search_fields = ["id", "description", "source"]

    @extend_schema(request=InstallSerializer, responses={201: HarnessSerializer, 200: PlanSerializer})
    def create(self, request: Request) -> HttpResponseBase:
        """Install, all or nothing."""
        return _carry_out(request, InstallSerializer)

    @extend_schema(request=SyncSerializer, responses=PlanSerializer)
    @action(["POST"], detail=True)
    def sync(self, request: Request, pk: str) -> HttpResponseBase:
        """Read the source again and apply what has changed, all or nothing."""
        harness = self.get_object()
        place = {"source": harness.source, "ref": harness.ref, "path": harness.path}
        return _carry_out(request, SyncSerializer, id=harness.id, is_sync=True, **place)

    @action(["POST"], detail=False, url_path="_export", serializer_class=ExportSerializer)
    def export(self, request: Request) -> Response:
        """The files of a harness that holds these definitions, with all that they need and no secret."""
        asked = self.get_serializer(data=request.data)
        asked.is_valid(raise_exception=True)
        if not (chosen := [row for name in ("agents", "graphs", "triggers") for row in asked.validated_data[name]]):
            raise serializers.ValidationError({"agents": "Choose at least one agent, graph or trigger."})
        files = export(asked.validated_data["id"], chosen).items()
        return Response(
            {"files": {path: as_content(each) if isinstance(each, bytes) else each for path, each in files}}
        )

    def perform_destroy(self, instance: Harness) -> None:
        instance.remove(user_of(self.request))


def _carry_out(request: Request, serializer: type[SyncSerializer], **known: Any) -> HttpResponseBase:
    asked = serializer(data=request.data)
    asked.is_valid(raise_exception=True)
    fields: dict[str, Any] = {name: "" if value is None else value for name, value in asked.validated_data.items()}
    goal = Goal.PREVIEW if fields.pop("preview", False) else Goal.APPLY
    order = Order(goal, user_id=request.user.pk, **known | fields)

    def respond(plan: Plan) -> HttpResponseBase:
        if plan.problems:
            errors = list(map(_error, plan.problems))
            return JsonResponse({"type": "validation_error", "errors": errors}, status=status.HTTP_400_BAD_REQUEST)
        if goal == Goal.APPLY and not plan.applied:
            return error_response(status.HTTP_409_CONFLICT, "outdated_preview", OUTDATED)
        if plan.applied and not order.is_sync:
            return JsonResponse(HarnessSerializer(Harness.objects.get(pk=plan.id)).data, status=status.HTTP_201_CREATED)
        return JsonResponse(PlanSerializer(asdict(plan)).data)

    return once_carried_out(order, respond)


def _error(problem: Problem) -> dict[str, str]:
    if problem.file or not problem.field:
        return {"code": "invalid", "detail": str(problem), "attr": "source"}
    return {"code": "invalid", "detail": problem.detail, "attr": problem.field}


router = Router()
router.register("harnesses", HarnessViewSet)
