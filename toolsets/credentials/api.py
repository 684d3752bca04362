from typing import Any

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core.api.base import StrictSerializer, user_of
from primer_site.core.api.errors import error_response
from primer_site.core.models import Role
from toolsets.credentials import connections, oauth_flow
from toolsets.models import StoredToolset

AUTHORIZATION = inline_serializer("Authorization", {"url": serializers.URLField()})


def authorization_response(url: str, problem: str) -> HttpResponseBase:
    return error_response(status.HTTP_409_CONFLICT, "oauth_failed", problem) if problem else JsonResponse({"url": url})


class KeysSerializer(StrictSerializer):
    headers = serializers.DictField(child=serializers.CharField(), required=False)
    env = serializers.DictField(child=serializers.CharField(), required=False)


class ConnectionSerializer(serializers.Serializer):
    toolset = serializers.CharField(source="id")
    takes = serializers.SerializerMethodField(help_text="headers, env or oauth.")
    user_secrets = serializers.ListField(child=serializers.CharField())
    connected = serializers.SerializerMethodField()
    connected_at = serializers.DateTimeField(allow_null=True)

    def get_takes(self, toolset: StoredToolset) -> str:
        return connections.secrets_field(toolset) if toolset.user_secrets else "oauth"

    def get_connected(self, toolset: Any) -> bool:
        return toolset.connected_at is not None


class ConnectionViewSet(viewsets.ReadOnlyModelViewSet):
    """The toolsets at which you have an account of your own."""

    read_role = write_role = Role.MEMBER
    queryset = StoredToolset.objects.none()
    serializer_class = ConnectionSerializer
    search_fields = ["id"]

    def get_queryset(self) -> Any:
        return connections.connectable_by(user_of(self.request))

    def check_object_permissions(self, request: Request, obj: Any) -> None:
        """It is the user's own connection that changes, and never the toolset."""

    @extend_schema(request=KeysSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """Give your keys, which are never read back. Calls that waited for them go on."""
        toolset, given = self.get_object(), KeysSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        connections.connect_with_keys(toolset, user_of(request), **given.validated_data)
        return self.retrieve(request, pk=pk)

    def destroy(self, request: Request, pk: str) -> HttpResponseBase:
        return oauth_flow.disconnect(self.get_object(), request, lambda *outcome: HttpResponse(status=204))

    @extend_schema(request=None, responses=AUTHORIZATION)
    @action(["POST"], detail=True)
    def authorize(self, request: Request, pk: str) -> HttpResponseBase:
        """Start OAuth. Open the `url` in a browser that is logged in to primer as the same user."""
        return oauth_flow.connect(self.get_object(), request, authorization_response)
