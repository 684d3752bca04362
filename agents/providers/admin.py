from django.contrib import admin

from agents.providers.forms import KeyForm
from agents.providers.models import Download, Provider, Slot
from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin


@admin.register(Provider)
class ProviderAdmin(DefinitionAdmin):
    form = KeyForm
    fields = [
        *("id", "kind", "base_url", "api_key", "remove_key", "sealed_key"),
        *("models", "max_concurrency", "stall_seconds"),
        *("uses_cloud_identity", "protocol", "api_version", "headers", "sealed_headers", "extra_body"),
    ]
    list_display = ["id", "kind", "base_url", "max_concurrency", "updated_at"]
    list_filter = ["kind"]
    search_fields = ["id", "base_url", "models"]


@admin.register(Slot)
class SlotAdmin(ReadOnlyAdmin):
    list_display = ["provider", "number", "worker", "taken_at"]
    list_filter = ["provider"]
    search_fields = ["provider", "worker"]


@admin.register(Download)
class DownloadAdmin(ReadOnlyAdmin):
    list_display = ["model", "amount", "finished", "error", "updated_at"]
    list_filter = ["finished"]
    search_fields = ["model", "error"]
