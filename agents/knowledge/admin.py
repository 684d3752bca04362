from django.contrib import admin

from agents.knowledge.forms import CollectionForm
from agents.knowledge.models import Collection, Document
from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin


@admin.register(Collection)
class CollectionAdmin(DefinitionAdmin):
    form = CollectionForm
    list_display = ["id", "description", "source", "updated_at"]
    list_filter = ["updated_at"]
    search_fields = ["id", "description"]


@admin.register(Document)
class DocumentAdmin(ReadOnlyAdmin):
    list_display = ["path", "collection", "status", "pages", "updated_at"]
    list_filter = ["status", "collection"]
    search_fields = ["path"]
