from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from agents.workspaces.forms import RepositoryForm
from agents.workspaces.models import FileChange, Repository, Workspace
from primer_site.core.admin import ConversationAdmin, DefinitionAdmin


@admin.register(Repository)
class RepositoryAdmin(DefinitionAdmin):
    form = RepositoryForm
    list_display = ["id", "url", "managed_by", "updated_at"]
    list_filter = ["managed_by"]
    search_fields = ["id", "url"]


@admin.register(Workspace)
class WorkspaceAdmin(DefinitionAdmin):
    fields = ["id", "owner", "shared_with_operators", "network_allowed", "repository", "ref"]
    raw_id_fields = ["owner"]
    list_display = ["id", "owner", "shared_with_operators", "network_allowed", "created_at"]
    list_filter = ["network_allowed", "shared_with_operators"]
    search_fields = ["id", "owner__username"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return super().get_readonly_fields(request, obj) + (["owner"] if obj else []) + ["repository", "ref"]


@admin.register(FileChange)
class FileChangeAdmin(ConversationAdmin):
    list_display = ["path", "action", "workspace", "username", "agent_id", "created_at"]
    list_filter = ["action"]
    search_fields = ["path", "workspace__id", "username", "run_id", "call_id"]
