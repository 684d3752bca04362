import json
from dataclasses import replace
from typing import Any

from django.http import HttpResponseBase, JsonResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core.api.base import (
    DefinitionViewSet,
    DestinationSerializer,
    Ids,
    ReplacingSerializer,
    Router,
    StrictSerializer,
    user_of,
)
from primer_site.core.api.defaults import BoundedJSONParser, query_value
from primer_site.core.models import Role
from primer_site.core.text import MAX_SEARCH_LENGTH
from toolsets import catalog
from toolsets.contract import Tool
from toolsets.credentials import oauth_flow
from toolsets.credentials.api import AUTHORIZATION, ConnectionViewSet, authorization_response
from toolsets.gate import checks
from toolsets.mcp.client_config import add_servers
from toolsets.models import Kind, Policy, StoredToolset, ToolMark
from toolsets.servers.kinds import OAUTH_ENDPOINTS, OAUTH_FIELDS
from toolsets.servers.settings import MAX_SPEC_BYTES
from toolsets.tasks import once_listed

TOOL_ID = OpenApiParameter("id", str, OpenApiParameter.PATH, description="As toolset__name.")
SECRETS_HELP = (
    "Never read back. Left out, they are kept. Given, they replace the old ones, and a null keeps that one. "
    "With a new command, args or url, each secret must be given again."
)


TOOLSET_FIELDS = (
    *("kind", "command", "args", "env", "url", "headers", "spec_url", "spec", "base_url"),
    *("timeout_seconds", "safe_to_repeat", "trusted", "groups", "credentials", "user_secrets", "send_identity"),
    *OAUTH_FIELDS,
    *OAUTH_ENDPOINTS,
)
POLICY_FIELDS = (
    *("toolset", "tool", "rules", "otherwise", "timeout_seconds", "approvers", "known_targets"),
    *("approver_groups", "approvals_needed"),
)


class SpecField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return super().to_internal_value(json.dumps(data) if isinstance(data, dict) else data)


class ParserOfSpecs(BoundedJSONParser):
    # Escaping a spec as a JSON string lengthens it.
    most_bytes = 2 * MAX_SPEC_BYTES


class TextField(serializers.CharField):
    """Exactly what was sent: not trimmed, and possibly empty."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(trim_whitespace=False, allow_blank=True, **kwargs)


class ToolsetSerializer(DestinationSerializer):
    kind = serializers.ChoiceField(Kind.choices)
    args = serializers.ListField(child=TextField(), required=False)
    env = serializers.DictField(
        child=TextField(allow_null=True), required=False, write_only=True, help_text=SECRETS_HELP
    )
    headers = serializers.DictField(
        child=TextField(allow_null=True), required=False, write_only=True, help_text=SECRETS_HELP
    )
    safe_to_repeat = serializers.ListField(
        child=TextField(), required=False, help_text="Names of the tools that may simply be called again after a crash."
    )
    groups = Ids(help_text="Only their members and admins can use its tools. With none, everyone can.")
    spec = SpecField(
        required=False,
        allow_blank=True,
        trim_whitespace=False,
        write_only=True,
        help_text="The text of an OpenAPI spec. It is not read back, and is kept if it and `spec_url` are left out.",
    )
    user_secrets = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="The headers or variables that each user supplies."
    )
    oauth_client_secret = serializers.CharField(required=False, allow_blank=True, write_only=True)
    oauth_scopes = serializers.ListField(child=serializers.CharField(), required=False)
    api_url = serializers.CharField(read_only=True, help_text="Where an OpenAPI toolset's calls go.")
    env_names = serializers.ListField(source="env", child=serializers.CharField(), read_only=True)
    header_names = serializers.ListField(source="headers", child=serializers.CharField(), read_only=True)
    status = serializers.CharField(read_only=True, help_text="ok, unreachable or listing.")
    problem = serializers.CharField(read_only=True, help_text="Why the server cannot be used. Empty when it can.")
    stderr = serializers.CharField(source="health.stderr", read_only=True, allow_null=True)
    checked_at = serializers.DateTimeField(source="health.checked_at", read_only=True, allow_null=True)

    class Meta:
        model = StoredToolset
        fields = [
            *("id", *TOOLSET_FIELDS, "api_url"),
            *("env_names", "header_names", "status", "problem", "stderr", "checked_at", "connected_by"),
            *("managed_by", "created_at", "updated_at"),
        ]

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        # Either takes the place of the other.
        for given, other in (("spec", "spec_url"), ("spec_url", "spec")):
            if validated_data.get(given):
                validated_data.setdefault(other, "")
        return super().update(instance, validated_data)


class ToolsetViewSet(DefinitionViewSet):
    """MCP servers and REST APIs. Saving or refreshing one waits up to 30 s for its tools to be listed."""

    queryset = StoredToolset.objects.select_related("health")
    serializer_class = ToolsetSerializer
    write_role = Role.ADMIN
    filterset_fields = ["kind"]
    search_fields = ["id", "command", "url", "spec_url", "base_url"]
    parser_classes = [ParserOfSpecs]
    saved: StoredToolset

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        super().create(request, *args, **kwargs)
        return _once_listed(self.saved, status.HTTP_201_CREATED)

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        super().update(request, *args, **kwargs)
        return _once_listed(self.saved)

    def perform_create(self, serializer: Any) -> None:
        self.saved = serializer.save()

    perform_update = perform_create

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def refresh(self, request: Request, pk: str) -> HttpResponseBase:
        """Start the server anew and list its tools."""
        toolset = self.get_object()
        toolset.refresh(user_of(request))
        return _once_listed(toolset)

    @extend_schema(request=None, responses=AUTHORIZATION)
    @action(["POST"], detail=True)
    def connect(self, request: Request, pk: str) -> HttpResponseBase:
        """Start OAuth. Open the `url` in a browser that is logged in to primer as the same admin."""

        return oauth_flow.connect(self.get_object(), request, authorization_response)

    @extend_schema(
        request=inline_serializer("ClientConfig", {"mcpServers": serializers.DictField()}),
        responses={201: inline_serializer("Added", {"results": ToolsetSerializer(many=True)})},
    )
    @action(["POST"], detail=False, url_path="_import")
    def import_servers(self, request: Request) -> HttpResponseBase:
        """Add all the servers in another MCP client's JSON, or none."""
        added = add_servers(request.data, user_of(request))
        return once_listed(
            added, lambda rows: JsonResponse({"results": ToolsetSerializer(rows, many=True).data}, status=201)
        )

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def disconnect(self, request: Request, pk: str) -> HttpResponseBase:
        """Delete the OAuth tokens, and revoke them if the server can."""
        toolset = self.get_object()
        return oauth_flow.disconnect(toolset, request, lambda *outcome: JsonResponse(ToolsetSerializer(toolset).data))


def _once_listed(toolset: StoredToolset, code: int = status.HTTP_200_OK) -> HttpResponseBase:
    return once_listed([toolset], lambda rows: JsonResponse(ToolsetSerializer(rows[0]).data, status=code))


class ToolSerializer(StrictSerializer):
    id = serializers.CharField(read_only=True)
    toolset = serializers.CharField(read_only=True)
    name = serializers.CharField(read_only=True)
    description = serializers.CharField(read_only=True)
    input_schema = serializers.JSONField(read_only=True)
    safe_to_repeat = serializers.BooleanField(read_only=True)
    trusted = serializers.BooleanField(allow_null=True, help_text="Only the team can write what it returns.")
    acts = serializers.BooleanField(allow_null=True, help_text="It changes or sends something.")
    targets = serializers.ListField(
        child=serializers.CharField(), allow_null=True, help_text="The arguments that say where. `*` is any call."
    )


class ToolViewSet(viewsets.GenericViewSet):
    """Every tool that an agent can be given, with its marks for the guard."""

    serializer_class = ToolSerializer
    read_role, write_role = Role.OPERATOR, Role.ADMIN
    filter_backends = []
    # A tool's name may hold a dot or a slash.
    lookup_value_regex = ".+"

    @extend_schema(
        parameters=[
            OpenApiParameter("search", description="Words that must all be in the tool's id or description."),
            OpenApiParameter("toolset", description="A toolset's id."),
        ]
    )
    def list(self, request: Request) -> Response:
        words = serializers.CharField(max_length=MAX_SEARCH_LENGTH, allow_blank=True)
        toolset = query_value(request, "toolset", serializers.CharField(allow_blank=True), "")
        tools: Any = catalog.all_tools(toolset=toolset, search=query_value(request, "search", words, ""))
        page = catalog.in_full(self.paginate_queryset(tools) or ())
        return self.get_paginated_response(ToolSerializer(_marked(page), many=True).data)

    @extend_schema(parameters=[TOOL_ID])
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(ToolSerializer(_marked([_tool(pk)])[0]).data)

    @extend_schema(parameters=[TOOL_ID])
    def partial_update(self, request: Request, pk: str) -> Response:
        """Correct its marks. A null brings back the tool's own."""
        tool, given = _tool(pk), ToolSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        ToolMark.correct(tool.toolset, tool.name, user_of(request), **given.validated_data)
        return self.retrieve(request, pk)


def _tool(tool_id: str) -> Tool:
    if tool := catalog.find_tools([tool_id]).get(tool_id):
        return tool
    raise NotFound("No toolset lists that tool.")


def _marked(tools: Any) -> list[Tool]:
    marks = checks.marks_of(tools)
    return [replace(tool, **vars(marks[tool.id])) for tool in tools]


class ToolMarkSerializer(ReplacingSerializer):
    """For a harness's files."""

    class Meta:
        model = ToolMark
        fields = ["id", "toolset", "tool", "trusted", "acts", "targets"]


class PolicySerializer(ReplacingSerializer):
    rules = serializers.ListField(
        child=serializers.DictField(),
        required=False,
        help_text="Each is {when, action, reason?, approver_groups?, approvals_needed?}. `when` is CEL.",
    )
    known_targets = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Addresses that the guard lets through, such as `*@acme.com`, `https://wiki.acme.com/*` or `*`.",
    )
    approver_groups = Ids(help_text="Only their members decide, and never the requester.")
    warning = serializers.CharField(
        read_only=True,
        help_text="Set when nobody could satisfy it, or it names a tool or an argument that is not there.",
    )

    class Meta:
        model = Policy
        fields = ["id", *POLICY_FIELDS, "warning", "managed_by", "created_at", "updated_at"]
        # The model refuses a second policy for a pair, and names the first.
        validators: list[Any] = []


class PolicyViewSet(DefinitionViewSet):
    """What the gate does with calls to a tool: allow, block or ask."""

    queryset = Policy.objects.all()
    serializer_class = PolicySerializer
    filterset_fields = ["toolset", "tool"]
    search_fields = ["id", "toolset", "tool"]


router = Router()
router.register("toolsets", ToolsetViewSet, "toolset")
router.register("me/connections", ConnectionViewSet, "connection")
router.register("tools", ToolViewSet, "tool")
router.register("policies", PolicyViewSet, "policy")
