from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from primer_site.console.usage.export import as_csv
from primer_site.console.usage.report import Report, UsageQuery
from primer_site.core.api.base import user_of
from primer_site.core.models import Role


class UsageRowSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="The agent, model, user, group, end user or day.")
    calls = serializers.IntegerField(source="total.calls", help_text="Model calls that were answered.")
    input_tokens = serializers.IntegerField(source="total.input_tokens")
    output_tokens = serializers.IntegerField(source="total.output_tokens")
    cached_tokens = serializers.IntegerField(source="total.cached_tokens", help_text="Part of the input.")
    cache_write_tokens = serializers.IntegerField(source="total.cache_write_tokens", help_text="Part of the input.")
    reasoning_tokens = serializers.IntegerField(source="total.reasoning_tokens", help_text="Part of the output.")
    cache_savings = serializers.FloatField(source="total.cache_savings", help_text="In US dollars.")
    estimated_calls = serializers.IntegerField(source="total.estimated_calls")
    cost = serializers.FloatField(source="total.cost", allow_null=True, help_text="Null if any price is unknown.")
    known_cost = serializers.FloatField(source="total.known_cost", help_text="Of the calls that have a price.")
    unpriced_calls = serializers.IntegerField(source="total.unpriced_calls")
    seconds = serializers.FloatField(source="total.seconds", help_text="Spent in model calls.")
    failures = serializers.IntegerField(source="total.failures", help_text="Turns that failed.")


@extend_schema(parameters=[UsageQuery])
class UsageViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Tokens, US dollars, time and failures. Operators get everyone's, and members their own."""

    serializer_class = UsageRowSerializer
    read_role = write_role = Role.MEMBER
    filter_backends = []

    def report(self) -> Report:
        query = UsageQuery(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return Report(user_of(self.request), query.validated_data)

    def get_queryset(self) -> Any:
        return self.report().groups()

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """CSV, with one row for each day, agent, model and user."""
        return as_csv(self.report())
