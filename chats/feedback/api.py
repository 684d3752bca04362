from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.replays.api import CheckSerializer
from chats.feedback.rating import MAX_COMMENT_LENGTH, counts_by_version, find_answer, make_check, rate
from chats.models import Feedback, Rating
from primer_site.core import access
from primer_site.core.api.base import StrictSerializer, user_of, validated
from primer_site.core.api.fields import TextOrNull
from primer_site.core.models import Role


class RatingSerializer(StrictSerializer):
    rating = serializers.ChoiceField(Rating.choices)
    comment = serializers.CharField(required=False, allow_blank=True, allow_null=True, max_length=MAX_COMMENT_LENGTH)
    send_turn = serializers.BooleanField(
        default=False, help_text="Let operators read this turn, the conversation before it, and your name."
    )


class RatesAnswers(viewsets.GenericViewSet):
    """Gives `ID/messages/SEQ/feedback/` to the viewset of chats."""

    def _answer(self, seq: str) -> Any:
        return find_answer(self.get_object(), user_of(self.request), int(seq))

    @extend_schema(responses=RatingSerializer)
    @action(detail=True, url_path=r"messages/(?P<seq>[0-9]{1,9})/feedback")
    def feedback(self, request: Request, pk: str, seq: str) -> Response:
        """What you said of this answer."""
        return Response(RatingSerializer(get_object_or_404(Feedback, message=self._answer(seq))).data)

    @extend_schema(request=RatingSerializer, responses=RatingSerializer)
    @feedback.mapping.put
    def put_feedback(self, request: Request, pk: str, seq: str) -> Response:
        """Rate an answer. Operators see the rating and the comment, without your name."""
        answer, given = self._answer(seq), validated(RatingSerializer, request)
        saved = rate(answer, user_of(request), given["rating"], given.get("comment") or "", given["send_turn"])
        return Response(RatingSerializer(saved).data)

    @extend_schema(responses={204: None})
    @feedback.mapping.delete
    def delete_feedback(self, request: Request, pk: str, seq: str) -> Response:
        """Take it back."""
        Feedback.objects.filter(message=self._answer(seq)).delete()
        return Response(status=204)


class FeedbackSerializer(serializers.ModelSerializer):
    sent_by = TextOrNull(help_text="Null unless the user sent the turn, as are `answer` and `turn`.")
    answer = TextOrNull()
    turn = serializers.JSONField(source="script", read_only=True, allow_null=True, help_text="As a check has it.")
    check = TextOrNull(source="made_check_id")

    class Meta:
        model = Feedback
        fields = read_only_fields = (
            *("id", "agent", "version", "rating", "comment", "sent_by", "answer", "turn", "check", "updated_at"),
        )


class CountsSerializer(serializers.Serializer):
    agent = serializers.CharField()
    version = serializers.IntegerField()
    up = serializers.IntegerField()
    down = serializers.IntegerField()


class FeedbackFilter(filters.FilterSet):
    agent = filters.CharFilter("agent")
    version = filters.NumberFilter(max_value=2**31 - 1)
    rating = filters.ChoiceFilter(choices=Rating.choices)


class FeedbackViewSet(viewsets.ReadOnlyModelViewSet):
    """What users thought of agents' answers."""

    read_role = write_role = Role.OPERATOR
    write_action = access.USE
    queryset = Feedback.objects.none()
    serializer_class = FeedbackSerializer
    filterset_class = FeedbackFilter
    search_fields = ["comment"]

    def get_queryset(self) -> QuerySet[Feedback]:
        return access.restrict(Feedback, user_of(self.request)).order_by("-updated_at")

    @extend_schema(responses=CountsSerializer(many=True))
    @action(detail=False)
    def counts(self, request: Request) -> Response:
        """By agent and version."""
        counts = counts_by_version(self.filter_queryset(self.get_queryset()))
        return self.get_paginated_response(CountsSerializer(self.paginate_queryset(counts), many=True).data)

    @extend_schema(request=None, responses={201: CheckSerializer})
    @action(detail=True, methods=["post"])
    def check(self, request: Request, pk: str) -> Response:
        """Make a check of a turn that its user sent. A repeat gives the same check."""
        return Response(CheckSerializer(make_check(self.get_object(), user_of(request))).data, status=201)
