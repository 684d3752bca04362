import unicodedata
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from agents.knowledge import documents, hits, limits, syncing
from agents.knowledge.downloads import download
from agents.knowledge.models import SETTINGS, Collection, Document
from primer_site.core import access
from primer_site.core.api.base import DefinitionViewSet, Ids, ReplacingSerializer, Router, user_of
from primer_site.core.documents.document import MAX_FILE_BYTES
from primer_site.core.files.downloads import ANY_BYTES
from primer_site.core.models import Role
from primer_site.core.text import storable


class CollectionSerializer(ReplacingSerializer):
    groups = Ids(help_text="Only an admin sets them.")
    source: Any = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, help_text="Only an admin sets it."
    )
    trusted = serializers.BooleanField(required=False, allow_null=True, help_text="Left out: true without a source.")

    class Meta:
        model = Collection
        fields = ["id", *SETTINGS, "synced_at", "sync_problem", "managed_by", "created_at", "updated_at"]

    def validate_source(self, source: str | None) -> str:
        return source or ""

    def to_representation(self, row: Collection) -> dict[str, Any]:
        shown = super().to_representation(row) | {"trusted": row.is_trusted}
        request = self.context.get("request")
        is_member = request and not user_of(request).has_role(Role.OPERATOR)
        return shown | {"source": "", "sync_problem": ""} if is_member else shown


class DocumentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Document
        fields = read_only_fields = ("path", "status", "problem", "pages", "size", "updated_at")


class PassageQuerySerializer(serializers.Serializer):
    q = serializers.CharField(max_length=limits.MAX_QUERY_LENGTH)
    limit = serializers.IntegerField(min_value=1, default=10, help_text=f"At most {limits.MAX_HITS} are given.")


class PassageSerializer(serializers.Serializer):
    document = serializers.CharField(source="path")
    page = serializers.IntegerField(source="passage.page")
    heading = serializers.CharField(source="passage.heading", help_text="The headings that it stands under.")
    text = serializers.CharField(source="passage.text")
    score = serializers.FloatField(help_text="From 0 to 1. It compares the hits of one search, and no others.")


class PassagesSerializer(serializers.Serializer):
    results = PassageSerializer(many=True)
    next = serializers.CharField(allow_null=True, help_text="Always null.")
    note = serializers.CharField(help_text="Empty, unless the hits are by keyword only.")


class SyncSerializer(serializers.Serializer):
    job = serializers.CharField(source="id")


class CollectionViewSet(DefinitionViewSet):
    """Documents that agents search and cite."""

    read_role = Role.MEMBER
    queryset = Collection.objects.none()
    serializer_class = CollectionSerializer
    search_fields = ["id", "description"]

    def get_queryset(self) -> QuerySet[Collection]:
        return access.restrict(Collection, user_of(self.request))

    @extend_schema(request=None, responses={202: SyncSerializer})
    @action(detail=True, methods=["post"])
    def sync(self, request: Request, pk: str) -> Response:
        """Fetch what has changed at its source."""
        return Response(SyncSerializer(syncing.start_sync(self.get_object().id, user_of(request))).data, 202)


class InCollection(generics.GenericAPIView):
    read_role, write_role = Role.MEMBER, Role.OPERATOR
    serializer_class = DocumentSerializer

    def collection(self) -> Collection:
        needs = access.VIEW if self.request.method in SAFE_METHODS else access.CHANGE
        return access.find(Collection, user_of(self.request), needs, pk=self.kwargs["id"])

    def get_queryset(self) -> QuerySet[Document]:
        return (
            Document.objects.none() if getattr(self, "swagger_fake_view", False) else self.collection().documents.all()
        )


class Search(InCollection):
    @extend_schema(parameters=[PassageQuerySerializer], responses=PassagesSerializer)
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """Its passages that match, best first."""
        collection = self.collection()
        (asked := PassageQuerySerializer(data=request.query_params)).is_valid(raise_exception=True)
        query, limit = asked.validated_data["q"], min(asked.validated_data["limit"], limits.MAX_HITS)

        def respond(found: list[hits.Hit], note: str) -> HttpResponseBase:
            return JsonResponse(PassagesSerializer({"results": found, "next": None, "note": note}).data)

        return hits.once_found(collection, query, limit, user_of(request), respond)


class DocumentList(InCollection, generics.ListAPIView):
    filterset_fields = ["status"]
    search_fields = ["path"]


class DocumentFile(InCollection):
    def document(self) -> Document:
        return get_object_or_404(self.get_queryset(), path=unicodedata.normalize("NFC", storable(self.kwargs["path"])))

    @extend_schema(responses={(200, ANY_BYTES): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str, path: str) -> HttpResponseBase:
        """The bytes that were last put in."""
        return download(self.document().editions.order_by("id").last())

    @extend_schema(request={ANY_BYTES: OpenApiTypes.BINARY}, responses={202: DocumentSerializer})
    def put(self, request: Request, id: str, path: str) -> Response:
        """Store the body as the document, whatever its content type. A worker then indexes it."""
        document = documents.put_document(self.collection(), path, request.read(MAX_FILE_BYTES + 1), user_of(request))
        return Response(self.get_serializer(document).data, 202)

    def delete(self, request: Request, id: str, path: str) -> Response:
        documents.delete_document(self.document(), user_of(request))
        return Response(status=204)


router = Router()
router.register("collections", CollectionViewSet)
router.add_view(path("collections/<slug:id>/search/", Search.as_view()))
router.add_view(path("collections/<slug:id>/documents/", DocumentList.as_view()))
router.add_view(path("collections/<slug:id>/documents/<path:path>", DocumentFile.as_view()))
