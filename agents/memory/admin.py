from django.contrib import admin

from agents.memory.models import Memory
from primer_site.core.admin import ConversationAdmin


@admin.register(Memory)
class MemoryAdmin(ConversationAdmin):
    list_display = ["id", "user", "agent", "end_user", "created_at"]
    list_filter = ["agent"]
    search_fields = ["=id", "user__username", "end_user"]
