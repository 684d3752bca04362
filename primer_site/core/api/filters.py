from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django_filters.fields import IsoDateTimeField
from django_filters.rest_framework import FilterSet, IsoDateTimeFilter


class UtcField(IsoDateTimeField):
    """PostgreSQL refuses some offsets that Python reads."""

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        try:
            return moment and moment.astimezone(UTC)
        except OverflowError:
            raise ValidationError(self.error_messages["invalid"], "invalid") from None


class UtcFilter(IsoDateTimeFilter):
    field_class = UtcField


class TimeFilters(FilterSet):
    """For a model with an `at`."""

    at__gte = UtcFilter("at", "gte")
    at__lt = UtcFilter("at", "lt")
