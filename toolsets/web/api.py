from rest_framework import serializers

from primer_site.core.api.base import DefinitionSerializer, DefinitionViewSet, DestinationSerializer, Router
from primer_site.core.models import Role
from toolsets.web.models import AllowedHost, SearchService


class AllowedHostSerializer(DefinitionSerializer):
    class Meta:
        model = AllowedHost
        fields = ["id", "host", "description", "created_at", "updated_at"]


class AllowedHostViewSet(DefinitionViewSet):
    """Hosts that `web__fetch` may reach although their addresses are not public."""

    queryset = AllowedHost.objects.all()
    serializer_class = AllowedHostSerializer
    search_fields = ["host", "description"]
    read_role = write_role = Role.ADMIN


class SearchServiceSerializer(DestinationSerializer):
    api_key = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        write_only=True,
        help_text="Left out, the stored key stays, unless the address changes. Blank or null removes it.",
    )
    has_api_key = serializers.SerializerMethodField()

    class Meta:
        model = SearchService
        fields = ["id", "kind", "url", "api_key", "has_api_key", "managed_by", "created_at", "updated_at"]

    def get_has_api_key(self, service: SearchService) -> bool:
        return bool(service.api_key)


class SearchServiceViewSet(DefinitionViewSet):
    """Where `web__search` sends its queries. There is one at most."""

    queryset = SearchService.objects.all()
    serializer_class = SearchServiceSerializer
    search_fields = ["id", "url"]
    read_role = write_role = Role.ADMIN


router = Router()
router.register("search-services", SearchServiceViewSet)
router.register("allowed-hosts", AllowedHostViewSet)
