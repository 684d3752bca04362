from django.contrib import admin

from agents.replays.models import Check, Replay
from primer_site.core.admin import ConversationAdmin, DefinitionAdmin


@admin.register(Check)
class CheckAdmin(DefinitionAdmin):
    list_display = ["id", "agent", "description", "managed_by", "updated_at"]
    list_filter = ["agent"]
    search_fields = ["id", "description"]


@admin.register(Replay)
class ReplayAdmin(ConversationAdmin):
    list_display = ["transcript", "run", "original", "of_check", "parted_at"]
    list_filter = ["run__status"]
    search_fields = ["transcript__id", "run__id", "original__id", "of_check__id"]
