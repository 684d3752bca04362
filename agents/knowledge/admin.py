from django.contrib import admin

from agents.knowledge.forms import CollectionForm
from agents.knowledge.models import Citation, Collection, Document, Edition, Page, Passage
from primer_site.core.admin import ConversationAdmin, DefinitionAdmin, ReadOnlyAdmin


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


@admin.register(Edition)
class EditionAdmin(ReadOnlyAdmin):
    list_display = ["stored_as", "document", "is_live", "embedded_with", "retired_at"]
    list_filter = ["is_live"]
    search_fields = ["document__path"]


@admin.register(Page, Passage)
class PartAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "edition"]
    list_filter = ["edition__is_live"]
    search_fields = ["=edition__document__path"]


@admin.register(Citation)
class CitationAdmin(ConversationAdmin):
    list_display = ["number", "collection", "path", "page"]
    list_filter = ["collection"]
    search_fields = ["path"]
