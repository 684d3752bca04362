from contextlib import suppress
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, JsonResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.fields import empty
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from agents.workspaces import files, writing
from agents.workspaces.access import listed_for
from agents.workspaces.downloads import download
from agents.workspaces.models import FileChange, Repository, Workspace
from primer_site.core import access
from primer_site.core.api.base import (
    DefinitionSerializer,
    DefinitionViewSet,
    DestinationSerializer,
    Ids,
    Router,
    user_of,
)
from primer_site.core.api.fields import KnownRow, TextOrNull
from primer_site.core.errors import Conflict
from primer_site.core.files.downloads import ANY_BYTES
from primer_site.core.models import Job, Role
from primer_site.core.outbound import git
from primer_site.core.web.deferred_response import after_job

CLONE_WAIT_SECONDS = 30


class RepositorySerializer(DestinationSerializer):
    token = serializers.CharField(
        required=False, write_only=True, allow_blank=True, help_text="Never read back. Left out, it is kept."
    )
    has_token = serializers.SerializerMethodField()
    groups = Ids(help_text="With none, everyone may start from it.")

    class Meta:
        model = Repository
        fields = ["id", "url", "token", "has_token", "groups", "managed_by", "created_at", "updated_at"]

    def get_has_token(self, repository: Repository) -> bool:
        return bool(repository.token)


class RepositoryViewSet(DefinitionViewSet):
    """The git repositories from which a workspace may start. Each user sees those that are open to them."""

    queryset = Repository.objects.none()
    serializer_class = RepositorySerializer
    search_fields = ["id", "url"]
    filterset_fields = ["managed_by"]
    read_role, write_role = Role.MEMBER, Role.ADMIN

    def get_queryset(self) -> QuerySet[Repository]:
        if getattr(self, "swagger_fake_view", False):
            return self.queryset
        return access.restrict(Repository, user_of(self.request))


class RefField(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(required=False, allow_blank=True, allow_null=True, max_length=255, validators=[git.validate_ref])
        super().__init__(help_text="A branch, a tag or a commit. The default branch if left out.", **kwargs)

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation(data) or ""


class WorkspaceSerializer(DefinitionSerializer):
    repository = KnownRow(Repository.objects.all(), help_text="It starts as a clone of this.")
    ref = RefField()
    commit = TextOrNull(source="commit_hash", help_text="The commit that was cloned.")
    problem = TextOrNull(help_text="Why the clone failed.")
    owner = serializers.CharField(source="owner.username", read_only=True)
    quota_bytes = serializers.IntegerField(read_only=True, allow_null=True)

    class Meta:
        model = Workspace
        fields = [
            "id",
            "owner",
            "shared_with_operators",
            "network_allowed",
            *("repository", "ref", "commit", "status", "problem"),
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

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        """With a repository, it waits up to 30 s for the clone. If that fails meanwhile, no workspace is kept."""
        (given := self.get_serializer(data=request.data)).is_valid(raise_exception=True)
        workspace = given.save(owner=user_of(request))
        if not workspace.repository:
            return Response(given.data, 201)
        return after_job(workspace.clone_job, CLONE_WAIT_SECONDS, lambda job: _created(workspace, job))


def _created(workspace: Workspace, clone: Job) -> HttpResponseBase:
    workspace = Workspace.objects.filter(**workspace.storage_id).first() or workspace
    if clone.status == Job.Status.FAILED:
        # A session may have started in it meanwhile.
        with suppress(Conflict):
            workspace.remove(workspace.owner)
            field = "ref" if clone.result == {"field": "ref"} else "repository"
            error = {"code": "clone_failed", "detail": f"The clone failed. {clone.error}", "attr": field}
            return JsonResponse({"type": "validation_error", "errors": [error]}, status=400)
    return JsonResponse(WorkspaceSerializer(workspace).data, status=201)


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
    @extend_schema(operation_id="workspaces_files_retrieve", responses={(200, ANY_BYTES): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str, path: str = "") -> HttpResponseBase:
        """A file's bytes. The path of a folder gives a list, as for the top."""
        workspace = self.workspace()
        if files.describe(workspace.folder(), path).kind == "folder":
            return super().get(request, id, path)
        return download(workspace, path)

    @extend_schema(
        request={ANY_BYTES: OpenApiTypes.BINARY}, responses=dict.fromkeys([200, 201], WorkspaceEntrySerializer)
    )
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
router.register("repositories", RepositoryViewSet)
router.register("workspaces", WorkspaceViewSet)
router.add_view(path("workspaces/<slug:id>/changes/", ChangeList.as_view()))
router.add_view(path("workspaces/<slug:id>/files/", FileList.as_view()))
router.add_view(path("workspaces/<slug:id>/files/<path:path>", File.as_view()))
