from django.contrib import admin

from primer_site.core.admin import DefinitionAdmin
from toolsets.web.forms import SearchServiceForm
from toolsets.web.models import AllowedHost, SearchService


@admin.register(AllowedHost)
class AllowedHostAdmin(DefinitionAdmin):
    list_display = ["host", "description", "updated_at"]
    list_filter = ["updated_at"]
    search_fields = ["host", "description"]


@admin.register(SearchService)
class SearchServiceAdmin(DefinitionAdmin):
    form = SearchServiceForm
    list_display = ["id", "kind", "url", "updated_at"]
    list_filter = ["kind"]
    search_fields = ["id", "url"]
