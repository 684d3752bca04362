"""`shared_with`, for the serializer of a row that has a `transcript`."""

from typing import Any

from django.db.models import Q
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agents.runs.access import shared_with
from agents.sharing.readers import Readers, checked_groups, checked_users, require_sharer, share
from primer_site.core import access
from primer_site.core.api.base import Ids, StrictSerializer, user_of


class SharedWithSerializer(StrictSerializer):
    """Who may read it. A write replaces both lists. Only its owner sees them, and others read null."""

    users = Ids(help_text="Usernames.")
    groups = Ids()

    def get_attribute(self, row: Any) -> Readers | None:
        is_own = row.transcript.owner_id == user_of(self.context["request"]).pk
        return Readers.of(row.transcript) if is_own else None

    def validate_users(self, names: list[str]) -> list[str]:
        return checked_users(self._allowed(names))

    def validate_groups(self, ids: list[str]) -> list[str]:
        return checked_groups(self._allowed(ids))

    def _allowed(self, names: list[str]) -> list[str]:
        # Before they are looked up, so that a limited token cannot find out who exists.
        user, row = user_of(self.context["request"]), self.parent.instance
        if names and not (row and names in (row.transcript.reader_users, row.transcript.reader_groups)):
            require_sharer(user, row.transcript.owner_id if row else user.pk)
        return names


class Shareable(StrictSerializer):
    """Its `create` and `update` never see the field."""

    shared_with = SharedWithSerializer(required=False, allow_null=True)

    def save(self, **kwargs: Any) -> Any:
        is_given = "shared_with" in self.validated_data
        wanted = self.validated_data.pop("shared_with", None) or {}
        row = super().save(**kwargs)
        if is_given:
            readers = Readers(wanted.get("users", []), wanted.get("groups", []))
            share(row.transcript, user_of(self.context["request"]), readers)
        return row


class SharingSerializer(Shareable):
    def update(self, row: Any, validated_data: dict[str, Any]) -> Any:
        return row


class ChangesReaders(viewsets.GenericViewSet):
    """Gives PATCH to a viewset whose rows have nothing else to change."""

    @extend_schema(request=SharingSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Choose who may read it."""
        row = self.get_object()
        change = SharingSerializer(row, request.data, partial=True, context=self.get_serializer_context())
        change.is_valid(raise_exception=True)
        return Response(self.get_serializer(change.save()).data)


class OwnerFilter(filters.FilterSet):
    owner = filters.CharFilter("transcript__owner__username")
    shared = filters.BooleanFilter(method="shared_with_me", help_text="Whether someone else has shared it with you.")

    def shared_with_me(self, rows: Any, name: str, is_shared: bool) -> Any:
        user = user_of(self.request)
        shared = access.through("transcript", shared_with(user) & ~Q(owner_id=user.pk))
        return rows.filter(shared) if is_shared else rows.exclude(shared)
