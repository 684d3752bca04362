from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents.access import known_to
from agents.models import Agent
from agents.runs.api import HasMessages, validated
from agents.runs.engine.lifecycle import compact_now
from agents.runs.sending import Sent
from agents.runs.serializers import MessageText, RunSerializer, SendSerializer, SentSerializer, TextOrNull, run_json
from agents.workspaces.writing import MAX_FILE_BYTES
from chats import actions, attachments
from chats.attachment_api import AttachmentSerializer, AttachmentViewSet, UploadSerializer
from chats.models import MAX_TITLE_LENGTH, Chat
from primer_site.core import access
from primer_site.core.api.base import Router, StrictSerializer, user_of
from primer_site.core.models import Role, User


class KnownAgent(serializers.PrimaryKeyRelatedField):
    def get_queryset(self) -> QuerySet[Agent]:
        return known_to(Agent, user_of(self.context["request"]))


class ChatSerializer(StrictSerializer):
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
    last_seq = serializers.IntegerField(source="transcript.last_seq", read_only=True)
    created_at = serializers.DateTimeField(source="transcript.created_at", read_only=True)
    updated_at = serializers.DateTimeField(source="transcript.updated_at", read_only=True)

    def create(self, validated_data: dict[str, Any]) -> Chat:
        owner = user_of(self.context["request"])
        return actions.start_chat(owner, validated_data["transcript"]["agent"], validated_data.get("title") or "")

    @transaction.atomic
    def update(self, chat: Chat, validated_data: dict[str, Any]) -> Chat:
        if "transcript" in validated_data:
            actions.switch_agent(chat, validated_data["transcript"]["agent"])
        if "title" in validated_data:
            actions.rename(chat, validated_data["title"] or "")
        return chat


class ChatSendSerializer(SendSerializer):
    content = MessageText(allow_blank=True, help_text="It may be blank if there are attachments.")
    attachments = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The ids of files uploaded to this chat."
    )


class ChatFilter(filters.FilterSet):
    agent = filters.CharFilter("transcript__agent")


class ChatViewSet(HasMessages, viewsets.ModelViewSet):
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = Chat.objects.none()
    serializer_class = ChatSerializer
    filterset_class = ChatFilter
    search_fields = ["title"]
    lookup_url_kwarg = "pk"
    send_serializer = ChatSendSerializer

    def get_queryset(self) -> QuerySet[Chat]:
        return access.restrict(Chat.objects.by_activity(), user_of(self.request))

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


router = Router()
router.register("chats", ChatViewSet)
router.register("attachments", AttachmentViewSet)
