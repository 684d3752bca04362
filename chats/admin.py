from django.contrib import admin

from chats.models import Chat
from primer_site.core.admin import ReadOnlyAdmin


@admin.register(Chat)
class ChatAdmin(ReadOnlyAdmin):
    list_display = ["transcript", "title", "transcript__owner", "transcript__agent", "transcript__updated_at"]
    list_filter = ["transcript__updated_at"]
    list_select_related = ["transcript__owner", "transcript__agent"]
    search_fields = ["=transcript__id", "title", "transcript__owner__username"]
    ordering = ["-transcript__updated_at"]
