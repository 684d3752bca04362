from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.budgets import grants
from agents.budgets.meters import current_meters, up_to_date
from agents.budgets.models import Budget, Meter, Price
from primer_site.core.api.base import (
    DefinitionViewSet,
    ReplacingSerializer,
    Router,
    StrictSerializer,
    user_of,
    validated,
)
from primer_site.core.api.end_users import EndUserField
from primer_site.core.models import Role, User


class BudgetSerializer(ReplacingSerializer):
    user = serializers.SlugRelatedField("username", queryset=User.objects.all(), required=False, allow_null=True)
    end_user = EndUserField(help_text="Count only the runs for this end user.")

    def validate_end_user(self, end_user: str | None) -> str:
        return end_user or ""

    class Meta:
        model = Budget
        fields = (
            *("id", "description", "scope", "period", "agent", "user", "group", "end_user", "max_tokens", "max_cost"),
            *("managed_by", "created_at", "updated_at"),
        )
        extra_kwargs = {"max_cost": {"coerce_to_string": False}}


class MeterSerializer(serializers.ModelSerializer):
    known_cost = serializers.FloatField(source="cost", help_text="It leaves out the unpriced calls.")
    token_limit = serializers.IntegerField(allow_null=True, help_text="With what operators have added.")
    cost_limit = serializers.FloatField(allow_null=True)
    is_spent = serializers.BooleanField()
    uncounted_models = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Meter
        fields = (
            "subject",
            "starts",
            "tokens",
            "known_cost",
            "unpriced_calls",
            "token_limit",
            "cost_limit",
            "is_spent",
            *grants.GRANTED,
        )


class TakeBackSerializer(StrictSerializer):
    subject = serializers.CharField(help_text="As its meter names it.")


class PriceSerializer(ReplacingSerializer):
    class Meta:
        model = Price
        fields = (
            "id",
            "provider",
            "model",
            "input",
            "output",
            "cached_input",
            "cache_write",
            "created_at",
            "updated_at",
        )
        extra_kwargs = {
            name: {"coerce_to_string": False} for name in ("input", "output", "cached_input", "cache_write")
        }


class BudgetViewSet(DefinitionViewSet):
    """Limits in tokens or US dollars. A run that reaches one parks, with an inbox item of the kind `budget`."""

    queryset = Budget.objects.select_related("user")
    serializer_class = BudgetSerializer
    search_fields = ["id", "description"]
    filterset_fields = ["scope", "period", "agent"]

    @extend_schema(responses=MeterSerializer(many=True))
    @action(detail=True, filter_backends=[])
    def meters(self, request: Request, pk: str) -> Response:
        """What each tree, agent or user has drawn on it in the present period."""
        page = self.paginate_queryset(current_meters(self.get_object())) or []
        return self.get_paginated_response(MeterSerializer(up_to_date(page), many=True).data)

    @extend_schema(request=TakeBackSerializer, responses=MeterSerializer)
    @action(detail=True, methods=["post"], url_path="take-back")
    def take_back(self, request: Request, pk: str) -> Response:
        """Take back all that one tree, agent or user was granted in the present period."""
        budget, asked = self.get_object(), validated(TakeBackSerializer, request)
        return Response(MeterSerializer(grants.take_back(budget, asked["subject"], user_of(request))).data)


class PriceViewSet(DefinitionViewSet):
    """Prices that override LiteLLM's table, in US dollars for a million tokens."""

    write_role = Role.ADMIN
    queryset = Price.objects.all()
    serializer_class = PriceSerializer
    search_fields = ["provider__id", "model"]
    filterset_fields = ["provider", "model"]


router = Router()
router.register("budgets", BudgetViewSet)
router.register("prices", PriceViewSet)
