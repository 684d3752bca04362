from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from agents.runs.api import HasMessages
from agents.runs.lifecycle import compact_now, delete_conversation
from agents.runs.messages import Sent
from agents.runs.serializers import RunSerializer, TextOrNull, run_json
from chats import actions
from chats.models import MAX_TITLE_LENGTH, Chat
from primer_site.core.api import Router, StrictSerializer, user_of
from primer_site.core.models import Role, User


class ChatSerializer(StrictSerializer):
    id = serializers.CharField(source="pk", read_only=True)
    agent = serializers.PrimaryKeyRelatedField(
        source="transcript.agent",
        queryset=Agent.objects.all(),
        pk_field=serializers.CharField(),
        help_text="Who answers next. It reads null once that agent is deleted.",
    )
    title = serializers.CharField(required=False, allow_blank=True, allow_null=True, max_length=MAX_TITLE_LENGTH)
    run = TextOrNull(source="transcript.newest_run_id", help_text="The newest run.")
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


class ChatFilter(filters.FilterSet):
    agent = filters.CharFilter("transcript__agent")


class ChatViewSet(HasMessages, viewsets.ModelViewSet):
    read_role = write_role = Role.MEMBER
    queryset = Chat.objects.none()
    serializer_class = ChatSerializer
    filterset_class = ChatFilter
    search_fields = ["title"]
    lookup_url_kwarg = "pk"

    def get_queryset(self) -> QuerySet[Chat]:
        return Chat.objects.visible_to(user_of(self.request))

    def send_message(self, row: Chat, sender: User, content: str, client_id: str) -> Sent:
        return actions.send_message(row.pk, sender, content, client_id)

    def perform_destroy(self, instance: Chat) -> None:
        delete_conversation(instance.pk)

    @extend_schema(request=None, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def compact(self, request: Request, pk: str) -> Response:
        """Summarise the older part of the chat now."""
        return Response(run_json(compact_now(self.get_object().pk)), status=202)


router = Router()
router.register("chats", ChatViewSet)
