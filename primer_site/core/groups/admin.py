from django.contrib import admin

from primer_site.core.admin import DefinitionAdmin
from primer_site.core.groups.forms import GroupForm
from primer_site.core.groups.models import Group


@admin.register(Group)
class GroupAdmin(DefinitionAdmin):
    form = GroupForm
    list_display = ["id", "description", "sso_value", "updated_at"]
    list_filter = ["managed_by"]
    search_fields = ["id", "description"]
