from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.pins import changes
from primer_site.core.api.base import StrictSerializer, user_of, validated
from primer_site.core.api.defaults import query_value
from primer_site.core.models import Role

FILTERS = ("toolset", "agent")


class ToolChangeSerializer(serializers.Serializer):
    tool = serializers.CharField()
    agents = serializers.ListField(child=serializers.CharField())
    fingerprint = serializers.CharField(help_text="Of what the server lists now.")
    diff = serializers.CharField()


class AcceptanceSerializer(StrictSerializer):
    tool = serializers.CharField(trim_whitespace=False)
    fingerprint = serializers.CharField(help_text="As it was listed. If the tool has changed again, this is a 409.")
    agent = serializers.CharField(default="", write_only=True, help_text="Left out, every agent that has the tool.")
    agents = serializers.ListField(child=serializers.CharField(), read_only=True, help_text="Those whose pin moved.")


@extend_schema_view(list=extend_schema(parameters=[OpenApiParameter(name) for name in FILTERS]))
class ToolChangeViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """MCP tools whose description or schema has changed since an agent pinned it."""

    serializer_class = ToolChangeSerializer
    read_role = write_role = Role.OPERATOR
    filter_backends = []

    def get_queryset(self) -> Any:
        asked = {name: query_value(self.request, name, serializers.CharField(), "") for name in FILTERS}
        return changes.changed_tools(**asked)

    @action(["POST"], detail=False, serializer_class=AcceptanceSerializer)
    def accept(self, request: Request) -> Response:
        """Pin what the server lists now."""
        asked = validated(AcceptanceSerializer, request)
        agents = changes.accept(asked["tool"], asked["fingerprint"], user_of(request), asked["agent"])
        return Response(AcceptanceSerializer(asked | {"agents": agents}).data)
