"""Fields that serializers share."""

from typing import Any, cast

from django.db.models import Q, QuerySet
from rest_framework import serializers

from primer_site.core import access
from primer_site.core.api.base import user_of


class TextOrNull(serializers.CharField):
    """Stored as "" and shown as null."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(read_only=True, allow_null=True)
        super().__init__(**kwargs)

    def to_representation(self, value: str) -> Any:
        return value or None


class KnownRow(serializers.PrimaryKeyRelatedField):
    """The id of a row that the caller may know of, or of the one that is stored already."""

    def __init__(self, queryset: QuerySet[Any], **kwargs: Any) -> None:
        kwargs.update(required=False, allow_null=True, pk_field=serializers.CharField())
        super().__init__(queryset=queryset, **kwargs)

    def get_queryset(self) -> QuerySet[Any]:
        rows = cast(QuerySet[Any], super().get_queryset())
        if "request" not in self.context:
            return rows  # A harness, whose rows check their own rights when they are saved.
        stored = Q(pk=getattr(self.parent.instance, f"{self.field_name}_id", None))
        return rows.filter(access.condition(user_of(self.context["request"]), access.VIEW, rows.model) | stored)
