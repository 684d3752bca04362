from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from agents.forms import AgentForm
from agents.models import SETTINGS, Agent, AgentVersion
from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin


@admin.register(Agent)
class AgentAdmin(DefinitionAdmin):
    form = AgentForm
    list_display = ["id", "description", "provider", "model", "min_role", "version", "updated_at"]
    list_filter = ["provider", "min_role", "managed_by"]
    search_fields = ["id", "name", "description", "model"]

    def get_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[Any]:
        written_by_primer = ["version", "kept_tools", "pins", "managed_by", "created_at", "updated_at"] if obj else []
        return ["id", *SETTINGS, *written_by_primer]

    def get_readonly_fields(self, request: HttpRequest, obj: Agent | None = None) -> list[str]:
        return [*super().get_readonly_fields(request, obj), "version", "kept_tools", "pins"]

    def has_delete_permission(self, request: HttpRequest, obj: Agent | None = None) -> bool:
        return not (obj and obj.managed_by) and super().has_delete_permission(request, obj)


@admin.register(AgentVersion)
class AgentVersionAdmin(ReadOnlyAdmin):
    list_display = ["agent_name", "number", "provider", "model", "created_by", "created_at"]
    list_filter = ["provider", "created_at"]
    search_fields = ["agent_name", "description", "model", "created_by"]
    ordering = ["-id"]
