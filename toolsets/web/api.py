from primer_site.core.api.base import DefinitionSerializer, DefinitionViewSet, Router
from primer_site.core.models import Role
from toolsets.web.models import AllowedHost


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


router = Router()
router.register("allowed-hosts", AllowedHostViewSet)
