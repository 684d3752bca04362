from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.api import IF_MATCH, NUMBER, ONE_VERSION, VersionedViewSet
from primer_site.core import access
from primer_site.core.api.base import Ids, ReplacingSerializer, Router, user_of
from primer_site.core.models import Role
from sessions.graphs.models import SETTINGS, Graph, GraphVersion, NodeRun


class ShapeFields(serializers.Serializer):
    groups = Ids(help_text="Members outside them cannot see or run it.")
    nodes = serializers.ListField(
        child=serializers.JSONField(), help_text="Each has an id, a kind and that kind's fields."
    )
    edges = serializers.ListField(child=serializers.JSONField(), required=False, allow_null=True)
    output = serializers.JSONField(help_text="Text or JSON, whose strings may hold {{ CEL }}.")


class GraphSerializer(ShapeFields, ReplacingSerializer):
    class Meta:
        model = Graph
        fields = ["id", *SETTINGS, "version", "managed_by", "created_at", "updated_at"]


class GraphVersionSerializer(ShapeFields, serializers.ModelSerializer):
    version = serializers.IntegerField(source="number")

    class Meta:
        model = GraphVersion
        fields = ["version", "graph", *SETTINGS, "created_by", "created_at"]


class NodeRunSerializer(serializers.ModelSerializer):
    walk = serializers.CharField(source="walk_id", help_text="The run of the graph or map that it belongs to.")
    status = serializers.CharField(
        source="state", help_text="pending, running, parked, completed, rejected, failed or cancelled."
    )
    input = serializers.JSONField(allow_null=True)
    output = serializers.JSONField(allow_null=True)

    class Meta:
        model = NodeRun
        fields = ["walk", "position", "node", "status", "input", "output", "error", "rejection", "run"]


class GraphViewSet(VersionedViewSet):
    """Operators write graphs. A member reads the ones that their role may run."""

    read_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = Graph.objects.all()
    serializer_class = GraphSerializer
    search_fields = ["id", "description"]
    filterset_fields = ["min_role", "managed_by"]

    def get_queryset(self) -> QuerySet[Graph]:
        return access.restrict(Graph, user_of(self.request))

    @extend_schema(responses=GraphVersionSerializer(many=True))
    @action(detail=True, serializer_class=GraphVersionSerializer, read_role=Role.OPERATOR, filter_backends=[])
    def versions(self, request: Request, pk: str) -> Response:
        """One for each edit, newest first."""
        page = self.paginate_queryset(self.get_object().versions.all())
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(parameters=[NUMBER])
    @action(detail=True, url_path=ONE_VERSION, serializer_class=GraphVersionSerializer, read_role=Role.OPERATOR)
    def one_version(self, request: Request, pk: str, number: str) -> Response:
        """The graph as one edit left it."""
        return Response(self.get_serializer(get_object_or_404(self.get_object().versions, number=number)).data)

    @extend_schema(request=None, parameters=[NUMBER, IF_MATCH])
    @action(detail=True, methods=["post"], url_path=f"{ONE_VERSION}/restore")
    @transaction.atomic
    def restore(self, request: Request, pk: str, number: str) -> Response:
        """Save this version as a new edit."""
        graph = self.get_object()
        graph.restore(get_object_or_404(graph.versions, number=number), user_of(request))
        return Response(self.get_serializer(graph).data)


router = Router()
router.register("graphs", GraphViewSet)
