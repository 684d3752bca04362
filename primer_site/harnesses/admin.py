import json
from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from primer_site.core.admin import DefinitionAdmin
from primer_site.harnesses.models import Harness


@admin.register(Harness)
class HarnessAdmin(DefinitionAdmin):
    """Deleting uninstalls. Installing and syncing need a preview, which the console has."""

    fields = ["id", "description", "source", "ref", "path", "revision", "shown_parameters"]
    fields += ["created_at", "updated_at"]
    list_display = ["id", "source", "ref", "updated_at"]
    list_filter = ["updated_at"]
    search_fields = ["id", "description", "source"]

    @admin.display(description="Parameters")
    def shown_parameters(self, harness: Harness) -> str:
        return json.dumps(harness.shown_parameters, ensure_ascii=False)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
