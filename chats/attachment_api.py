from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request

from agents.runs.prompt.attachments import TEXT, read_attachment
from agents.runs.serializers import AttachedSerializer
from chats import attachments
from chats.models import Attachment
from primer_site.core import access
from primer_site.core.api.base import StrictSerializer, user_of
from primer_site.core.documents.plain_text import decode
from primer_site.core.files.downloads import download_headers
from primer_site.core.models import Role


class UploadSerializer(StrictSerializer):
    file = serializers.FileField(allow_empty_file=True)


class AttachmentSerializer(AttachedSerializer):
    url = serializers.CharField(source="get_absolute_url")


class AttachmentViewSet(mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """A file of one of your chats. It can be deleted until it is sent."""

    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    queryset = Attachment.objects.none()
    serializer_class = AttachmentSerializer

    def get_queryset(self) -> QuerySet[Attachment]:
        return access.restrict(Attachment, user_of(self.request))

    @extend_schema(responses={(200, kind): OpenApiTypes.BINARY for kind in ("application/octet-stream", "*/*")})
    def retrieve(self, request: Request, pk: str) -> HttpResponse:
        """Always a download: a document as it was uploaded, or a picture as the model gets it."""
        file = self.get_object()
        try:
            data = read_attachment(file.id)
        except FileNotFoundError:
            raise Http404("The file is no longer stored.") from None
        media_type = f"{TEXT}; charset={decode(data)[1]}" if file.media_type == TEXT else file.media_type
        headers = download_headers(file.name, media_type)
        return HttpResponse(data, headers=headers)

    def perform_destroy(self, instance: Attachment) -> None:
        attachments.discard(instance)
