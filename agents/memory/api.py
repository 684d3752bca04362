from typing import Any

import django_filters
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from rest_framework import mixins, viewsets

from agents.memory.models import Memory
from primer_site.core import access
from primer_site.core.api.base import Router, StrictModelSerializer, user_of
from primer_site.core.api.fields import TextOrNull
from primer_site.core.models import Role


class MemorySerializer(StrictModelSerializer):
    end_user = TextOrNull(help_text="The customer whom it is about, or null.")

    class Meta:
        model = Memory
        fields = ["id", "agent", "end_user", "text", "created_at", "updated_at"]
        read_only_fields = ["agent", "created_at"]

    def update(self, memory: Memory, validated_data: dict[str, Any]) -> Memory:
        try:
            memory.rewrite(validated_data.get("text", memory.text))
        except ValidationError as error:
            raise ValidationError({"text": error}) from None
        return memory


class MemoryFilter(django_filters.FilterSet):
    # As text, since a choice among agents would tell a member which ones exist.
    agent = django_filters.CharFilter("agent_id")
    end_user = django_filters.CharFilter()


class MemoryViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet,
):
    """What agents remember of you, and of the customers for whom you run them. Newest first."""

    read_role = write_role = Role.MEMBER
    queryset = Memory.objects.none()
    serializer_class = MemorySerializer
    search_fields = ["text"]
    filterset_class = MemoryFilter

    def get_queryset(self) -> QuerySet[Memory]:
        return access.restrict(Memory, user_of(self.request))


router = Router()
router.register("me/memories", MemoryViewSet)
