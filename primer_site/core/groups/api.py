from primer_site.core.api.base import DefinitionViewSet, Ids, ReplacingSerializer, Router
from primer_site.core.groups.models import Group
from primer_site.core.models import Role


class GroupSerializer(ReplacingSerializer):
    members = Ids(help_text="Usernames. Left out, the members stay as they are.")

    class Meta:
        model = Group
        fields = ["id", "description", "members", "sso_value", "managed_by", "created_at", "updated_at"]


class GroupViewSet(DefinitionViewSet):
    """Admins write groups, and operators read them."""

    queryset = Group.objects.all()
    serializer_class = GroupSerializer
    write_role = Role.ADMIN
    search_fields = ["id", "description"]


router = Router()
router.register("groups", GroupViewSet)
