import re
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from agents import denials
from agents.dry_run.api import DryRunViewSet
from agents.models import Agent, AgentVersion
from agents.pins.api import ToolChangeViewSet
from agents.serializers import AgentSerializer, AgentStatusSerializer, AgentVersionSerializer, KeptToolSerializer
from agents.status import by_toolset, status_of
from primer_site.core import access
from primer_site.core.api.base import DefinitionViewSet, Router, user_of, validated
from primer_site.core.definitions.base import VersionedDefinition
from primer_site.core.models import Role
from toolsets.tasks import once_probed

ETAG = re.compile(r'(?:W/)?"?([0-9]{1,9})"?')
ONE_VERSION = "versions/(?P<number>[0-9]{1,9})"
IF_MATCH = OpenApiParameter("If-Match", str, "header", description="The ETag that you read. An old one gets a 409.")
NUMBER = OpenApiParameter("number", int, "path")
conditional = extend_schema(parameters=[IF_MATCH])


@extend_schema_view(update=conditional, partial_update=conditional, destroy=conditional)
class VersionedViewSet(DefinitionViewSet):
    """A definition's version is its ETag."""

    def get_object(self) -> Any:
        row = super().get_object()
        expected = self.request.headers.get("If-Match", "*").strip()
        if self.request.method not in SAFE_METHODS and expected != "*":
            if not (match := ETAG.fullmatch(expected)):
                raise ValidationError({"If-Match": 'Send the ETag that you read, such as "3".'})
            row.require_version(int(match[1]))
        return row

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        serializer = getattr(getattr(response, "data", None), "serializer", None)
        if isinstance(row := getattr(serializer, "instance", None), VersionedDefinition):
            response["ETag"] = f'"{row.version}"'
        return super().finalize_response(request, response, *args, **kwargs)


class AgentViewSet(VersionedViewSet):
    """Operators write agents. A member reads the ones that they may run, without their prompts."""

    read_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = Agent.objects.all()
    serializer_class = AgentSerializer
    search_fields = ["id", "name", "description", "model"]
    filterset_fields = ["provider", "model", "min_role", "managed_by"]

    def get_queryset(self) -> QuerySet[Agent]:
        return access.restrict(Agent, user_of(self.request))

    @action(detail=True, serializer_class=AgentStatusSerializer)
    def status(self, request: Request, pk: str) -> HttpResponseBase:
        """Whether the agent's model, toolsets and tools are all still there. For an operator, MCP servers are tried."""
        agent = self.get_object()

        def respond() -> HttpResponseBase:
            return JsonResponse(AgentStatusSerializer(status_of(agent)).data)

        return once_probed(by_toolset(agent.tools), respond) if user_of(request).has_role(Role.OPERATOR) else respond()

    @extend_schema(request=KeptToolSerializer)
    @action(detail=True, methods=["post"])
    def deny(self, request: Request, pk: str) -> Response:
        """Take one of `kept_tools` from the sessions in flight. To deny a ticked tool, edit `tools`."""
        agent = self.get_object()
        agent.deny_kept_tool(validated(KeptToolSerializer, request)["tool"], user_of(request))
        return Response(self.get_serializer(agent).data)

    @extend_schema(request=KeptToolSerializer)
    @action(detail=True, methods=["post"])
    def lift(self, request: Request, pk: str) -> Response:
        """Give one of `denied_tools` back to a managed agent."""
        agent = self.get_object()
        denials.lift(agent, validated(KeptToolSerializer, request)["tool"], user_of(request))
        return Response(self.get_serializer(agent).data)

    @extend_schema(responses=AgentVersionSerializer(many=True))
    @action(detail=True, serializer_class=AgentVersionSerializer, read_role=Role.OPERATOR, filter_backends=[])
    def versions(self, request: Request, pk: str) -> Response:
        """One for each edit, newest first."""
        page = self.paginate_queryset(self.get_object().versions.all())
        return self.get_paginated_response(self.get_serializer(page, many=True).data)

    @extend_schema(parameters=[NUMBER])
    @action(detail=True, url_path=ONE_VERSION, serializer_class=AgentVersionSerializer, read_role=Role.OPERATOR)
    def one_version(self, request: Request, pk: str, number: str) -> Response:
        """The agent as one edit left it."""
        version = get_object_or_404(AgentVersion, agent=self.get_object(), number=number)
        return Response(self.get_serializer(version).data)

    @extend_schema(request=None, parameters=[NUMBER, IF_MATCH])
    @action(detail=True, methods=["post"], url_path=f"{ONE_VERSION}/restore")
    def restore(self, request: Request, pk: str, number: str) -> Response:
        """Save this version's settings as a new edit. Tools that it lacks are denied at once."""
        with transaction.atomic():
            agent = self.get_object()
            agent.restore(get_object_or_404(AgentVersion, agent=agent, number=number), user_of(request))
        return Response(self.get_serializer(agent).data)


router = Router()
router.register("agents", AgentViewSet)
router.register("tool-changes", ToolChangeViewSet, "tool-change")
router.register("dry-runs", DryRunViewSet, "dry-run")
