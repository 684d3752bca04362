from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents.access import known_to
from agents.message_search.api import MatchSerializer, SearchesMessages
from agents.models import Agent
from agents.runs.api import HasMessages
from agents.runs.engine.lifecycle import compact_now
from agents.runs.models import Message, Transcript
from agents.runs.sending import Sent
from agents.runs.serializers import (
    MessageSerializer,
    MessageText,
    RunSerializer,
    SendSerializer,
    SentSerializer,
    run_json,
)
from agents.sharing.api import OwnerFilter, Shareable
from agents.workspaces.writing import MAX_FILE_BYTES
from chats import actions, attachments, exporting
from chats.access import listed_for
from chats.attachment_api import AttachmentSerializer, AttachmentViewSet, UploadSerializer
from chats.feedback.api import FeedbackViewSet, RatesAnswers
from chats.forks.forking import fork_chat
from chats.forks.made_calls import made_elsewhere
from chats.models import CHAT, MAX_TITLE_LENGTH, Chat, ChatQuerySet
from primer_site.core import access
from primer_site.core.api.base import Router, StrictSerializer, user_of, validated
from primer_site.core.api.defaults import query_value
from primer_site.core.api.end_users import EndUserField
from primer_site.core.api.fields import TextOrNull
from primer_site.core.models import Role, User

CALLS_IN_A_FORK = 100


class KnownAgent(serializers.PrimaryKeyRelatedField):
    def get_queryset(self) -> QuerySet[Agent]:
        return known_to(Agent, user_of(self.context["request"]))


class ChatSerializer(Shareable):
    id = serializers.CharField(source="pk", read_only=True)
    agent = KnownAgent(
        source="transcript.agent",
        queryset=Agent.objects.all(),
        pk_field=serializers.CharField(),
        help_text="Who answers next. It reads null once that agent is deleted.",
    )
    title = serializers.CharField(required=False, allow_blank=True, allow_null=True, max_length=MAX_TITLE_LENGTH)
    run = TextOrNull(source="transcript.shown_run_id", help_text="The newest turn, or a compaction while it is going.")
    workspace = TextOrNull(source="transcript.workspace_id", help_text="Null until a file or a tool needs one.")
    owner = serializers.CharField(source="transcript.owner.username", read_only=True)
    end_user = EndUserField(source="transcript.end_user", help_text="Your own customer. It cannot be changed.")
    pinned = serializers.BooleanField(required=False, help_text="It applies to all versions, as `archived` does.")
    archived = serializers.BooleanField(required=False)
    forked_from = TextOrNull()
    family = TextOrNull(source="transcript.family", help_text="Once it is forked, an id that all its versions have.")
    match = MatchSerializer()
    last_seq = serializers.IntegerField(source="transcript.last_seq", read_only=True)
    created_at = serializers.DateTimeField(source="transcript.created_at", read_only=True)
    updated_at = serializers.DateTimeField(source="transcript.updated_at", read_only=True)

    def validate_end_user(self, end_user: str | None) -> str:
        if self.instance and (end_user or "") != self.instance.transcript.end_user:
            raise serializers.ValidationError("The end user is set when a chat is created.", "immutable")
        return end_user or ""

    def create(self, validated_data: dict[str, Any]) -> Chat:
        owner, title = user_of(self.context["request"]), validated_data.pop("title", None) or ""
        return actions.start_chat(owner, title=title, **validated_data.pop("transcript"), **validated_data)

    @transaction.atomic
    def update(self, chat: Chat, validated_data: dict[str, Any]) -> Chat:
        if flags := {name: validated_data[name] for name in ("pinned", "archived") if name in validated_data}:
            actions.lock_versions(chat.transcript.owner_id)
        if agent := validated_data.get("transcript", {}).get("agent"):
            actions.switch_agent(chat, agent)
        if "title" in validated_data:
            actions.rename(chat, validated_data["title"] or "")
        if flags:
            actions.set_flags(chat, **flags)
        return chat


class ForkSerializer(StrictSerializer):
    before = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The first seq that is left out.")
    content = MessageText(required=False, allow_null=True, allow_blank=True, help_text="A message to add.")
    agent = KnownAgent(queryset=Agent.objects.all(), pk_field=serializers.CharField(), required=False, allow_null=True)
    keep_attachments = serializers.BooleanField(default=False, help_text="`content` gets the files at `before`.")
    stop = serializers.BooleanField(default=False, help_text="Cancel the run that is going in this chat, if one is.")


class MadeCallSerializer(serializers.Serializer):
    id = serializers.CharField()
    chat = serializers.CharField(source="chat_id")
    tool = serializers.CharField()
    arguments = serializers.JSONField()
    status = serializers.CharField()
    started_at = serializers.DateTimeField()


class ForkedSerializer(serializers.Serializer):
    chat = ChatSerializer()
    run = RunSerializer()
    abandoned_calls = MadeCallSerializer(many=True, help_text=f"The first {CALLS_IN_A_FORK}.")


class ChatSendSerializer(SendSerializer):
    content = MessageText(allow_blank=True, help_text="It may be blank if there are attachments.")
    attachments = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The ids of files uploaded to this chat."
    )


class ChatFilter(OwnerFilter):
    agent = filters.CharFilter("transcript__agent")
    end_user = filters.CharFilter("transcript__end_user")
    pinned = filters.BooleanFilter()
    archived = filters.BooleanFilter()
    family = filters.CharFilter(method="of_family", help_text="The versions of one chat.")
    newest = filters.BooleanFilter(method="only_newest", help_text="Of each family, only the last active version.")

    def of_family(self, chats: ChatQuerySet, name: str, family: str) -> ChatQuerySet:
        return chats.versions_of(Transcript(family=family))

    def only_newest(self, chats: ChatQuerySet, name: str, is_wanted: bool) -> ChatQuerySet:
        return chats.newest_versions() if is_wanted else chats


class ChatViewSet(HasMessages, RatesAnswers, SearchesMessages, viewsets.ModelViewSet):
    atomic_actions = (*HasMessages.atomic_actions, "fork")
    transcript_kind = CHAT
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = Chat.objects.none()
    serializer_class = ChatSerializer
    filterset_class = ChatFilter
    search_fields = ["title"]
    lookup_url_kwarg = "pk"
    send_serializer = ChatSendSerializer

    def get_queryset(self) -> QuerySet[Chat]:
        user = user_of(self.request)
        chats = listed_for(user) if self.action == "list" else access.restrict(Chat.objects.by_activity(), user)
        return chats.select_related("transcript__owner")

    def send_message(
        self,
        row: Chat,
        sender: User,
        content: str,
        client_id: str,
        output_schema: Any = None,
        attachments: Sequence[str] = (),
    ) -> Sent:
        return actions.send_message(row.pk, sender, content, client_id, attachments, output_schema)

    @extend_schema(request=ChatSendSerializer, responses={202: SentSerializer})
    def post_message(self, request: Request, pk: str) -> Response:
        """Send a message. A repeated `client_id` returns the first one and its run."""
        return super().post_message(request, pk)

    @extend_schema(request=UploadSerializer, responses={201: AttachmentSerializer})
    @action(detail=True, methods=["post"], url_path="attachments", parser_classes=[MultiPartParser])
    def upload(self, request: Request, pk: str) -> Response:
        """Upload a document, an image or a text file, to name in a message's `attachments`."""
        chat, file = self.get_object(), validated(UploadSerializer, request)["file"]
        attachment = attachments.upload(chat, file.name, file.read(MAX_FILE_BYTES + 1))
        return Response(AttachmentSerializer(attachment).data, status=201)

    def perform_destroy(self, instance: Chat) -> None:
        actions.delete_chat(instance, user_of(self.request))

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def compact(self, request: Request, pk: str) -> Response:
        """Summarise the older part of the chat now."""
        return Response(run_json(compact_now(self.get_object().pk)), status=202)

    @extend_schema(request=ForkSerializer, responses={201: ForkedSerializer})
    @action(detail=True, methods=["post"])
    def fork(self, request: Request, pk: str) -> Response:
        """A new chat with the messages before `before`, then `content` if given, and a new turn."""
        chat, asked = self.get_object(), ForkSerializer(data=request.data, context=self.get_serializer_context())
        asked.is_valid(raise_exception=True)
        fork = fork_chat(chat, user_of(request), **asked.validated_data)
        made = vars(fork) | {"abandoned_calls": made_elsewhere(fork.chat.transcript)[:CALLS_IN_A_FORK]}
        return Response(ForkedSerializer(made, context=self.get_serializer_context()).data, status=201)

    @extend_schema(responses=MadeCallSerializer(many=True), filters=False)
    @action(detail=True, url_path="abandoned-calls")
    def abandoned_calls(self, request: Request, pk: str) -> Response:
        """The calls that acted in other versions of this chat, and that its own messages do not have."""
        access.require(user_of(request), access.USE, chat := self.get_object())
        page = self.paginate_queryset(made_elsewhere(chat.transcript))
        return self.get_paginated_response(MadeCallSerializer(page, many=True).data)

    @extend_schema(
        parameters=[OpenApiParameter("as", enum=list(exporting.TYPES), default="md")],
        responses={(200, "text/markdown"): str, (200, "application/json"): OpenApiTypes.OBJECT},
    )
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        """As a download. The JSON is the chat with its `messages`."""
        chat = self.get_object()
        form = query_value(request, "as", serializers.ChoiceField(list(exporting.TYPES)), "md")
        stored = Message.objects.filter(transcript=chat.pk).order_by("seq")
        shape = MessageSerializer(context=self.get_serializer_context()).to_representation
        return exporting.download(self.get_serializer(chat).data, [shape(each) for each in stored], form)


router = Router()
router.register("chats", ChatViewSet)
router.register("attachments", AttachmentViewSet)
router.register("feedback", FeedbackViewSet)
