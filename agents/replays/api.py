from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from agents.replays.models import EXPECTATIONS, Check, Replay
from agents.replays.recordings import agent_of_turn, script_of
from agents.replays.starting import Trial, replay_turn, run_checks
from agents.replays.verdicts import verdict_of
from agents.runs.access import find_run_to_copy
from agents.runs.serializers import RunSerializer
from primer_site.core import access
from primer_site.core.api.base import (
    DefinitionViewSet,
    ReplacingSerializer,
    Router,
    StrictSerializer,
    user_of,
    validated,
)
from primer_site.core.api.fields import TextOrNull
from primer_site.core.models import Role


class TrialSerializer(StrictSerializer):
    version = serializers.IntegerField(required=False, min_value=1, max_value=2**31 - 1, help_text="Else the newest.")
    provider = serializers.CharField(required=False, help_text="Else the version's.")
    model = serializers.CharField(required=False, help_text="Else the version's.")


class NewReplaySerializer(TrialSerializer):
    original = serializers.CharField(help_text="The id of a turn that has ended, and that you may see.")


class CheckRunSerializer(TrialSerializer):
    agent = serializers.PrimaryKeyRelatedField(queryset=Agent.objects.all())


class VerdictSerializer(serializers.Serializer):
    status = serializers.CharField(help_text="passed or failed, or the run's status while it is going.")
    failures = serializers.ListField(child=serializers.CharField())


class ReplaySerializer(serializers.Serializer):
    id = serializers.CharField(source="pk")
    run = RunSerializer()
    original = TextOrNull(source="original_id")
    check = TextOrNull(source="of_check_id")
    version = serializers.IntegerField(source="run.version.number")
    provider = serializers.CharField(source="run.version.provider")
    model = serializers.CharField(source="run.version.model")
    parted_at = TextOrNull(help_text="The id of the first call that the recording could not answer.")
    verdict = serializers.SerializerMethodField(help_text="Null unless it replays a check.")

    @extend_schema_field(VerdictSerializer(allow_null=True))
    def get_verdict(self, replay: Replay) -> dict[str, Any] | None:
        return asdict(verdict_of(replay)) if replay.of_check_id else None


class ReplayViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Turns played again, with their tools answered from a recording. Wait for one at `runs/ID/?wait=`."""

    queryset = Replay.objects.all()
    serializer_class = ReplaySerializer
    read_role = write_role = Role.OPERATOR
    search_fields = ["run__agent_name", "original__id", "of_check__id"]

    def get_queryset(self) -> QuerySet[Replay]:
        return (
            access.restrict(Replay, user_of(self.request))
            .select_related("run__home", "run__version")
            .order_by("-run__created_at")
        )

    @extend_schema(request=NewReplaySerializer)
    def create(self, request: Request) -> Response:
        asked = validated(NewReplaySerializer, request)
        original = find_run_to_copy(user_of(request), asked.pop("original"))
        replay = replay_turn(original, user_of(request), Trial(**asked))
        return Response(ReplaySerializer(replay).data, status.HTTP_201_CREATED)

    @extend_schema(request=CheckRunSerializer, responses={201: ReplaySerializer(many=True)})
    @action(["POST"], detail=False, url_path="of-checks", filter_backends=[], pagination_class=None)
    def of_checks(self, request: Request) -> Response:
        """Replay each check of an agent."""
        asked = validated(CheckRunSerializer, request)
        replays = run_checks(asked.pop("agent"), user_of(request), Trial(**asked))
        return Response(ReplaySerializer(replays, many=True).data, status.HTTP_201_CREATED)


class CheckSerializer(ReplacingSerializer):
    run = serializers.CharField(
        required=False, write_only=True, help_text="A turn that you may see. It fills in the agent and what happened."
    )
    messages = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Each is {role, content, calls?}."
    )
    recording = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Each is {tool, arguments?, result, is_error?}."
    )
    steers = serializers.ListField(
        child=serializers.DictField(), required=False, help_text="Each is {step, content}, and comes before that step."
    )
    must_call = serializers.ListField(child=serializers.CharField(), required=False)
    must_not_call = serializers.ListField(child=serializers.CharField(), required=False)
    conditions = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="CEL over `output` and `calls`."
    )

    class Meta:
        model = Check
        fields = (
            *("id", "agent", "description", "run", "messages", "system_suffix", "recording", "steers", *EXPECTATIONS),
            *("managed_by", "created_at", "updated_at"),
        )
        extra_kwargs = {"agent": {"required": False}, "system_suffix": {"trim_whitespace": False}}

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        if "run" not in asked:
            return asked
        run = find_run_to_copy(user_of(self.context["request"]), asked.pop("run"))
        return {"agent": agent_of_turn(run)} | asdict(script_of(run)) | asked


class CheckViewSet(DefinitionViewSet):
    """Turns to replay, each with what must hold of it. Run them with `replays/of-checks/`."""

    queryset = Check.objects.all()
    serializer_class = CheckSerializer
    search_fields = ["id", "description"]
    filterset_fields = ["agent"]


router = Router()
router.register("replays", ReplayViewSet)
router.register("checks", CheckViewSet)
