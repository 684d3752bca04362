from django.contrib import admin

from primer_site.core.admin import ConversationAdmin
from sessions.models import Session


@admin.register(Session)
class SessionAdmin(ConversationAdmin):
    list_display = ["transcript", "owner", "agent", "graph", "trigger", "status", "outcome", "created_at"]
    list_filter = ["status", "outcome"]
    search_fields = ["=transcript__id", "agent", "graph", "trigger", "owner__username"]
