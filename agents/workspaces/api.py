from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from agents.workspaces import files, writing
from agents.workspaces.access import listed_for
from agents.workspaces.downloads import download
from agents.workspaces.models import FileChange, Workspace
from primer_site.core import access
from primer_site.core.api.base import DefinitionSerializer, DefinitionViewSet, Router, user_of
from primer_site.core.models import Role

RAW = "application/octet-stream"


class WorkspaceSerializer(DefinitionSerializer):
    owner = serializers.CharField(source="owner.username", read_only=True)
    quota_bytes = serializers.IntegerField(read_only=True, allow_null=True)

    class Meta:
        model = Workspace
        fields = [
            "id",
            "owner",
            "shared_with_operators",
            "network_allowed",
            "used_bytes",
            "quota_bytes",
            "created_at",
            "updated_at",
        ]
        read_only_fields = ["shared_with_operators"]


class WorkspaceEntrySerializer(serializers.Serializer):
    name = serializers.CharField()
    path = serializers.CharField()
    kind = serializers.ChoiceField(["file", "folder", "link", "special"])
    size = serializers.IntegerField()
    modified_at = serializers.DateTimeField()


class FileChangeSerializer(serializers.ModelSerializer):
    class Meta:
        model = FileChange
        fields = "__all__"


class WorkspaceViewSet(DefinitionViewSet):
    """Folders that sessions work in. An admin sees all, but not their files, and alone sets `network_allowed`."""

    queryset = Workspace.objects.none()
    serializer_class = WorkspaceSerializer
    filterset_fields = ["network_allowed", "shared_with_operators"]
    search_fields = ["id", "owner__username"]
    read_role = write_role = Role.MEMBER

    def get_queryset(self) -> QuerySet[Workspace]:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        return listed_for(user_of(self.request))

    @property
    def write_action(self) -> access.Action:
        return access.USE if self.action == "destroy" else access.CHANGE

    @property
    def takes_limited_tokens(self) -> bool:
        return self.action != "create"

    def perform_create(self, serializer: Any) -> None:
        serializer.save(owner=user_of(self.request))


class InWorkspace(generics.GenericAPIView):
    takes_limited_tokens = True
    read_role = write_role = Role.MEMBER

    def workspace(self) -> Workspace:
        action = access.VIEW if self.request.method in SAFE_METHODS else access.USE
        return access.find(Workspace, user_of(self.request), action, pk=self.kwargs["id"])


class ChangeList(InWorkspace, generics.ListAPIView):
    """What each write, edit, upload and deletion changed, newest first."""

    serializer_class = FileChangeSerializer
    filterset_fields = ["path", "transcript_id", "run_id", "call_id"]
    search_fields = ["path"]

    def get_queryset(self) -> QuerySet[FileChange]:
        if getattr(self, "swagger_fake_view", False):
            return FileChange.objects.none()
        return self.workspace().changes.all()


class FileList(InWorkspace):
    serializer_class = WorkspaceEntrySerializer
    filter_backends = []

    @extend_schema(operation_id="workspaces_files_list", responses=WorkspaceEntrySerializer(many=True))
    def get(self, request: Request, id: str, path: str = "") -> HttpResponseBase:
        """What the top of the workspace holds."""
        page = self.paginate_queryset(files.list_folder(self.workspace().folder(), path))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class File(FileList):
    @extend_schema(operation_id="workspaces_files_retrieve", responses={(200, RAW): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str, path: str = "") -> HttpResponseBase:
        """A file's bytes. The path of a folder gives a list, as for the top."""
        workspace = self.workspace()
        if files.describe(workspace.folder(), path).kind == "folder":
            return super().get(request, id, path)
        return download(workspace, path)

    @extend_schema(request={RAW: OpenApiTypes.BINARY}, responses=dict.fromkeys([200, 201], WorkspaceEntrySerializer))
    def put(self, request: Request, id: str, path: str) -> Response:
        """Store the body as the file, whatever its content type. Missing folders are made."""
        workspace = self.workspace()
        change = writing.write_file(workspace, path, request.read(writing.MAX_FILE_BYTES + 1), user_of(request))
        entry = self.get_serializer(files.describe(workspace.folder(), path))
        return Response(entry.data, 201 if change.action == FileChange.Action.CREATED else 200)

    @extend_schema(parameters=[OpenApiParameter("recursive", bool, description="Also delete what a folder holds.")])
    def delete(self, request: Request, id: str, path: str) -> Response:
        """Delete a file, a link or a folder."""
        recursive = request.query_params.get("recursive") in serializers.BooleanField.TRUE_VALUES
        writing.delete_file(self.workspace(), path, user_of(request), recursive)
        return Response(status=204)


router = Router()
router.register("workspaces", WorkspaceViewSet)
router.add_view(path("workspaces/<slug:id>/changes/", ChangeList.as_view()))
router.add_view(path("workspaces/<slug:id>/files/", FileList.as_view()))
router.add_view(path("workspaces/<slug:id>/files/<path:path>", File.as_view()))
