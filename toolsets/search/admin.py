from django.contrib import admin
from django.http import HttpRequest

from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin
from toolsets.search.models import Revision, SearchSettings, Vector


@admin.register(SearchSettings)
class SearchSettingsAdmin(DefinitionAdmin):
    fields = ["provider", "model"]
    list_display = ["id", "provider", "model", "updated_at"]
    list_filter = ["provider"]
    search_fields = ["provider", "model"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return not SearchSettings.objects.exists()


@admin.register(Vector)
class VectorAdmin(ReadOnlyAdmin):
    list_display = ["digest", "model"]
    list_filter = ["model"]
    search_fields = ["=digest", "model"]


@admin.register(Revision)
class RevisionAdmin(ReadOnlyAdmin):
    list_display = ["token"]
    search_fields = ["token"]
