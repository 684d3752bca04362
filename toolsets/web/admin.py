from django.contrib import admin

from primer_site.core.admin import DefinitionAdmin
from toolsets.web.models import AllowedHost


@admin.register(AllowedHost)
class AllowedHostAdmin(DefinitionAdmin):
    list_display = ["host", "description", "updated_at"]
    list_filter = ["updated_at"]
    search_fields = ["host", "description"]
