import asyncio
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, JsonResponse
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.access import known_to
from agents.limits import validate_output_schema
from agents.message_search.api import MatchSerializer, SearchesMessages
from agents.models import Agent
from agents.runs.api import HasMessages
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.limits import MAX_CLIENT_ID_LENGTH
from agents.runs.sending import Sent
from agents.runs.serializers import SendSerializer, SentSerializer, message_json, run_json
from agents.sharing.api import ChangesReaders, OwnerFilter, Shareable
from agents.workspaces.api import RefField
from agents.workspaces.models import Repository, Workspace
from primer_site.core import access
from primer_site.core.api.base import Router, user_of, validated
from primer_site.core.api.defaults import query_value
from primer_site.core.api.end_users import EndUserField
from primer_site.core.api.errors import error_response
from primer_site.core.api.fields import KnownRow, TextOrNull
from primer_site.core.errors import Refusal
from primer_site.core.models import Role, User
from primer_site.core.web.deferred_response import DeferredResponse
from sessions import actions
from sessions.access import listed_for
from sessions.changes import is_partial, patch_of
from sessions.graphs.api import NodeRunSerializer
from sessions.graphs.models import Graph, NodeRun
from sessions.models import SESSION, Session, SessionStatus


class OptionalId(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, allow_null=True, allow_blank=True, **kwargs)

    def to_representation(self, value: str) -> Any:
        return value or None


def found(rows: QuerySet[Any], row_id: str | None) -> Any:
    if not row_id:
        return None
    if (row := rows.filter(id=row_id).first()) is None:
        raise serializers.ValidationError(f"There is no {rows.model._meta.verbose_name} {row_id}.", "does_not_exist")
    return row


class SessionSerializer(Shareable):
    match = MatchSerializer()
    id = serializers.CharField(source="pk", read_only=True)
    agent = OptionalId()
    graph = OptionalId()
    input = serializers.JSONField(allow_null=True, help_text="Any JSON. An agent gets it as text.")
    workspace = OptionalId(source="workspace_id", help_text="A new one is made if this is left out.")
    repository = KnownRow(Repository.objects.all(), write_only=True, help_text="The new workspace is a clone of this.")
    ref = RefField(write_only=True)
    end_user = EndUserField(source="transcript.end_user")
    client_id = OptionalId(max_length=MAX_CLIENT_ID_LENGTH, trim_whitespace=False)
    output_schema = serializers.DictField(
        write_only=True, required=False, allow_null=True, help_text="For an agent: what its answer must fit."
    )
    trigger = TextOrNull()
    owner = serializers.CharField(source="owner.username", read_only=True)
    run = serializers.CharField(source="run_id", read_only=True, help_text="The newest root run.")
    status = serializers.ChoiceField(SessionStatus.choices, read_only=True)
    outcome = TextOrNull(help_text="completed, failed or cancelled, once it has ended.")
    output = serializers.JSONField(read_only=True, allow_null=True)
    created_at = serializers.DateTimeField(read_only=True)

    def validate_agent(self, agent_id: str | None) -> Agent | None:
        return found(known_to(Agent, user_of(self.context["request"])), agent_id)

    def validate_graph(self, graph_id: str | None) -> Graph | None:
        return found(known_to(Graph, user_of(self.context["request"])), graph_id)

    def validate_workspace(self, workspace_id: str | None) -> Workspace | None:
        return found(access.restrict(Workspace, user_of(self.context["request"])), workspace_id)

    def validate_output_schema(self, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is not None:
            validate_output_schema(schema)
        return schema

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if bool(attrs.get("agent")) == bool(attrs.get("graph")):
            raise serializers.ValidationError({"agent": "Give an agent or a graph, and not both."})
        if attrs.get("graph") and attrs.get("output_schema") is not None:
            raise serializers.ValidationError({"output_schema": "In a graph, give it to a node."})
        return attrs

    def create(self, fields: dict[str, Any]) -> Session:
        owner, target = user_of(self.context["request"]), fields.get("agent") or fields["graph"]
        return actions.start_session(
            owner,
            target,
            fields["input"],
            fields.get("workspace_id"),
            fields.get("client_id") or "",
            output_schema=fields.get("output_schema"),
            repository=fields.get("repository"),
            ref=fields.get("ref", ""),
            end_user=fields.get("transcript", {}).get("end_user") or "",
        )


class PatchSerializer(serializers.Serializer):
    patch = serializers.CharField(help_text="For `git apply`. Empty if nothing has changed.")
    is_partial = serializers.BooleanField(
        help_text="For a reader: others have worked in the workspace, and what they may have changed is left out."
    )


class SessionFilter(OwnerFilter):
    end_user = filters.CharFilter("transcript__end_user")
    workspace = filters.CharFilter("workspace")

    class Meta:
        model = Session
        fields = ["status", "outcome", "agent", "graph", "trigger"]


class SessionViewSet(
    HasMessages,
    SearchesMessages,
    ChangesReaders,
    mixins.CreateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.ReadOnlyModelViewSet,
):
    transcript_kind = SESSION
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    more_errors = {"409": "It conflicts with the present state.", "413": "It is past a limit of size."}
    queryset = Session.objects.none()
    serializer_class = SessionSerializer
    filterset_class = SessionFilter
    lookup_url_kwarg = "pk"
    atomic_actions = (*HasMessages.atomic_actions, "go_on")

    def get_queryset(self) -> QuerySet[Session]:
        user = user_of(self.request)
        sessions = listed_for(user) if self.action == "list" else access.restrict(Session, user)
        return sessions.select_related("run", "owner", "transcript")

    def send_message(self, row: Session, sender: User, content: str, client_id: str, output_schema: Any = None) -> Sent:
        return actions.send_message(row.pk, sender, content, client_id, output_schema)

    def perform_destroy(self, instance: Session) -> None:
        delete_conversation(instance.pk, user_of(self.request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, pk: str) -> Response:
        """Start nothing new. Calls that have started finish, and their results are stored."""
        actions.pause(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Go on after a pause."""
        actions.pause(self.get_object(), paused=False)
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """End the session and all its runs."""
        actions.cancel(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=SendSerializer, responses={202: SentSerializer}, operation_id="sessions_continue_create")
    @action(detail=True, methods=["post"], url_path="continue", write_action=access.USE)
    def go_on(self, request: Request, pk: str) -> Response:
        """Send a message to an agent's session that has ended. It goes on with its history and workspace."""
        session, fields = self.get_object(), validated(SendSerializer, request)
        client_id = fields.pop("client_id", None) or ""
        sent = actions.continue_session(session.pk, user_of(request), client_id=client_id, **fields)
        return Response({"message": message_json(sent.message), "run": run_json(sent.run)}, status=202)

    @extend_schema(
        parameters=[
            OpenApiParameter("without_ignored", bool, description="Leave out new files that .gitignore covered.")
        ],
        responses=PatchSerializer,
        filters=False,
    )
    @action(detail=True)
    def changes(self, request: Request, pk: str) -> HttpResponseBase:
        """All that has changed in the workspace since the session began."""
        session, user = self.get_object(), user_of(request)
        without_ignored = query_value(request, "without_ignored", serializers.BooleanField(), False)
        is_cut = is_partial(session, user)

        async def produce() -> HttpResponseBase:
            try:
                patch = await patch_of(session, user, without_ignored)
            except Refusal as refusal:
                return error_response(refusal.status, refusal.code, refusal.detail)
            return await asyncio.to_thread(JsonResponse, {"patch": patch.decode(), "is_partial": is_cut})

        return DeferredResponse(produce)

    @extend_schema(responses=NodeRunSerializer(many=True), filters=False)
    @action(detail=True)
    def nodes(self, request: Request, pk: str) -> Response:
        """Each start of a graph's node in the session, nested graphs and map items included."""
        node_runs = NodeRun.objects.filter(walk__run__home=self.get_object().pk).select_related("run").order_by("id")
        return self.get_paginated_response(NodeRunSerializer(self.paginate_queryset(node_runs), many=True).data)


router = Router()
router.register("sessions", SessionViewSet)
