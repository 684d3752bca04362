from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core.api import DefinitionSerializer, DefinitionViewSet, Router, user_of
from primer_site.core.models import Role
from sessions.graphs.models import SETTINGS, Graph, GraphVersion, NodeRun


class ShapeFields(serializers.Serializer):
    nodes = serializers.ListField(
        child=serializers.JSONField(), help_text="Each has an id, a kind and that kind's fields."
    )
    edges = serializers.ListField(child=serializers.JSONField(), required=False, allow_null=True)
    output = serializers.JSONField(help_text="Text or JSON, whose strings may hold {{ CEL }}.")


class GraphSerializer(ShapeFields, DefinitionSerializer):
    class Meta:
        model = Graph
        fields = ["id", *SETTINGS, "version", "managed_by", "created_at", "updated_at"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return attrs if self.partial else Graph().settings() | attrs


class GraphVersionSerializer(ShapeFields, serializers.ModelSerializer):
    version = serializers.IntegerField(source="number")

    class Meta:
        model = GraphVersion
        fields = ["version", "graph", *SETTINGS, "created_by", "created_at"]


class NodeRunSerializer(serializers.ModelSerializer):
    walk = serializers.CharField(source="walk_id", help_text="The run of the graph or map that it belongs to.")
    input = serializers.JSONField(allow_null=True)
    output = serializers.JSONField(allow_null=True)

    class Meta:
        model = NodeRun
        fields = ["walk", "position", "node", "status", "input", "output", "error", "run"]


class GraphViewSet(DefinitionViewSet):
    """Operators write graphs. A member reads the ones that their role may run."""

    read_role = Role.MEMBER
    queryset = Graph.objects.all()
    serializer_class = GraphSerializer
    search_fields = ["id", "description"]
    filterset_fields = ["min_role", "managed_by"]

    def get_queryset(self) -> QuerySet[Graph]:
        return Graph.objects.visible_to(user_of(self.request))

    @extend_schema(responses=GraphVersionSerializer(many=True))
    @action(detail=True, serializer_class=GraphVersionSerializer, read_role=Role.OPERATOR, filter_backends=[])
    def versions(self, request: Request, pk: str) -> Response:
        """One for each edit, newest first."""
        page = self.paginate_queryset(self.get_object().versions.all())
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


router = Router()
router.register("graphs", GraphViewSet)
