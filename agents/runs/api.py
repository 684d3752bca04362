from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.runs.access import participants
from agents.runs.engine.lifecycle import cancel_run, retry_run
from agents.runs.inbox import bulk, decisions
from agents.runs.limits import MAX_WAIT_SECONDS
from agents.runs.live import event_streams
from agents.runs.live.long_polling import parked_or_ended
from agents.runs.live.viewers import Viewer
from agents.runs.models import LIVE, InboxItem, Message, Run
from agents.runs.sending import Sent
from agents.runs.serializers import (
    AnswerSerializer,
    DecisionSerializer,
    ItemSerializer,
    ManyDecisionsSerializer,
    MessageSerializer,
    OutcomesSerializer,
    RunSerializer,
    RunSummarySerializer,
    SendSerializer,
    SentSerializer,
    StepSerializer,
    item_json,
    message_json,
    run_json,
)
from primer_site.core import access
from primer_site.core.accounts.open_logins import login_of
from primer_site.core.api.base import Router, user_of, validated
from primer_site.core.api.defaults import query_value
from primer_site.core.api.errors import error_response
from primer_site.core.models import Role, User
from primer_site.core.runtime.event_loop import db
from primer_site.core.web.deferred_response import DeferredResponse

SEQ = serializers.IntegerField(min_value=0, max_value=2**63 - 1)


def _last_seen(request: Request) -> int | None:
    """A client that connects again keeps its first address, so the header wins."""
    after = query_value(request, "after", SEQ, None)
    if not (last_event_id := request.headers.get("Last-Event-ID", "").strip()):
        return after
    try:
        return SEQ.run_validation(last_event_id)
    except serializers.ValidationError as error:
        raise serializers.ValidationError({"Last-Event-ID": error.detail}) from None


class HasMessages(viewsets.GenericViewSet):
    """Gives `ID/messages/` and `ID/events/` to a viewset whose rows have their transcript's id."""

    atomic_actions: tuple[str, ...] = ("create", "post_message", "compact")

    # Each of its fields is passed to `send_message`.
    send_serializer: type[SendSerializer] = SendSerializer
    write_action = access.CHANGE

    def send_message(self, row: Any, sender: User, content: str, client_id: str, output_schema: Any = None) -> Sent:
        raise NotImplementedError

    @extend_schema(
        parameters=[OpenApiParameter("after", int, description="Only messages past this seq.")],
        responses=MessageSerializer(many=True),
        filters=False,
    )
    @action(detail=True, write_action=access.USE)
    def messages(self, request: Request, pk: str) -> Response:
        """The stored messages, oldest first."""
        after = query_value(request, "after", SEQ, 0)
        messages = Message.objects.filter(transcript_id=self.get_object().pk, seq__gt=after).order_by("seq")
        page = MessageSerializer(self.paginate_queryset(messages), many=True, context={"request": request})
        return self.get_paginated_response(page.data)

    @extend_schema(request=SendSerializer, responses={202: SentSerializer})
    @messages.mapping.post
    def post_message(self, request: Request, pk: str) -> Response:
        """Send a message. A repeated `client_id` returns the first one and its run."""
        row, fields = self.get_object(), validated(self.send_serializer, request)
        sent = self.send_message(row, user_of(request), client_id=fields.pop("client_id", None) or "", **fields)
        return Response({"message": message_json(sent.message), "run": run_json(sent.run)}, status=202)

    @extend_schema(
        parameters=[
            OpenApiParameter("after", int, description="Begin with the stored messages past this seq."),
            OpenApiParameter("Last-Event-ID", int, "header", description="As `after`, over which it wins."),
        ],
        responses={(200, "text/event-stream"): str},
        filters=False,
    )
    @action(detail=True)
    def events(self, request: Request, pk: str) -> HttpResponseBase:
        """The socket's frames as server-sent events. Each `data` is one frame."""
        transcript, login = self.get_object().transcript, login_of(request._request)
        assert login
        viewer = Viewer(login, transcript.id, is_owner=transcript.owner_id == login.user_id)
        events = event_streams.events_of(viewer, _last_seen(request))
        return StreamingHttpResponse(events, headers=event_streams.HEADERS)


class RunFilter(filters.FilterSet):
    agent = filters.CharFilter("agent_name")
    parent = filters.CharFilter("parent")
    end_user = filters.CharFilter("home__end_user")
    transcript = filters.CharFilter("transcript", help_text="A chat's or session's id.")


class RunViewSet(viewsets.ReadOnlyModelViewSet):
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    write_action = access.USE
    atomic_actions = ("retry",)
    queryset = Run.objects.none()
    filterset_class = RunFilter

    def get_queryset(self) -> QuerySet[Run]:
        user = user_of(self.request)
        runs = access.restrict(Run, user)
        if self.action == "list" and not self.request.query_params.keys() & {"transcript", "parent"}:
            # What is shared with the user is listed only when it is asked for.
            runs = Run.objects.filter(access.through("home", participants(user)))
        return runs.select_related("home").order_by("-created_at")

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return RunSummarySerializer if self.action == "list" else RunSerializer

    @extend_schema(
        parameters=[
            OpenApiParameter(
                "wait", float, description=f"Seconds ({MAX_WAIT_SECONDS} at most) to wait until it is parked or ends."
            )
        ]
    )
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        seconds = min(query_value(request, "wait", serializers.FloatField(min_value=0), 0), MAX_WAIT_SECONDS)
        run = self.get_object()
        if not seconds or run.status_shown not in LIVE:
            return Response(run_json(run))

        async def produce() -> HttpResponseBase:
            later = await parked_or_ended(run, seconds)
            # It may have stopped being shared meanwhile.
            may_read = await db(access.may, user_of(request), access.VIEW, later.home) if later else False
            if later and may_read:
                return JsonResponse(await db(run_json, later))
            return error_response(404, "not_found", "The run has been deleted.")

        return DeferredResponse(produce)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """End the run, and every run below it."""
        return Response(run_json(cancel_run(self.get_object())))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Go on from the stored rows of a failed run."""
        return Response(run_json(retry_run(self.get_object())))

    @extend_schema(responses=StepSerializer(many=True), filters=False)
    @action(detail=True)
    def steps(self, request: Request, pk: str) -> Response:
        """The run's model calls. Those numbered 0 are no part of the conversation, such as a summary."""
        steps = self.paginate_queryset(self.get_object().steps.order_by("id"))
        return self.get_paginated_response(StepSerializer(steps, many=True).data)


class InboxFilter(filters.FilterSet):
    run = filters.CharFilter(method="under_run", help_text="The items of this run and of the runs below it.")

    agent = filters.CharFilter("run__agent_name")
    requester = filters.CharFilter("owner__username")
    end_user = filters.CharFilter("run__home__end_user")

    class Meta:
        model = InboxItem
        fields = ["status", "kind", "tool", "decided_by"]

    def under_run(self, items: QuerySet[InboxItem], name: str, run_id: str) -> QuerySet[InboxItem]:
        user = user_of(self.request)
        run = get_object_or_404(Run, id=run_id)
        below = Run.objects.under(run)
        # An approver knows of a run through its items alone.
        in_sight = access.restrict(InboxItem, user).filter(run__in=below)
        if not (user.has_role(Role.OPERATOR) or access.may(user, access.VIEW, run) or in_sight.exists()):
            raise Http404("No Run matches the given query.")
        return items.filter(run__in=below)


class InboxViewSet(viewsets.ReadOnlyModelViewSet):
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    write_action = access.DECIDE
    queryset = InboxItem.objects.none()
    serializer_class = ItemSerializer
    filterset_class = InboxFilter
    search_fields = ["search_text"]

    def get_queryset(self) -> QuerySet[InboxItem]:
        items = InboxItem.objects.with_call_status().select_related("owner")
        return access.restrict(items, user_of(self.request)).order_by("created_at")

    @extend_schema(request=ManyDecisionsSerializer, responses=OutcomesSerializer, operation_id="inbox_decide_many")
    @action(detail=False, methods=["post"], url_path="decide")
    def decide_many(self, request: Request) -> Response:
        """Approve or reject several. Each has its own outcome."""
        fields = validated(ManyDecisionsSerializer, request)
        approve, reason = fields["decision"] == "approve", fields.get("reason") or ""
        outcomes = bulk.decide_many(fields["items"], user_of(request), approve, reason)
        return Response(OutcomesSerializer({"results": outcomes}).data)

    @extend_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Approve or reject. `arguments` replace the call's, and are checked and gated again."""
        item, fields = self.get_object(), validated(DecisionSerializer, request)
        approve, reason = fields["decision"] == "approve", fields.get("reason") or ""
        return Response(item_json(decisions.decide(item, user_of(request), approve, fields.get("arguments"), reason)))

    @extend_schema(request=AnswerSerializer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, pk: str) -> Response:
        """Answer a question."""
        item, fields = self.get_object(), validated(AnswerSerializer, request)
        return Response(item_json(decisions.answer(item, user_of(request), fields["answer"])))


router = Router()
router.register("runs", RunViewSet)
router.register("inbox", InboxViewSet)
