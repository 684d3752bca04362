from django.contrib import admin

from chats.models import Attachment, Chat, Feedback, MadeCall
from primer_site.core.admin import ConversationAdmin


@admin.register(Chat)
class ChatAdmin(ConversationAdmin):
    list_display = ["transcript", "title", "transcript__owner", "transcript__agent", "transcript__updated_at"]
    list_filter = ["transcript__updated_at"]
    list_select_related = ["transcript__owner", "transcript__agent"]
    search_fields = ["=transcript__id", "title", "transcript__owner__username"]
    ordering = ["-transcript__updated_at"]


@admin.register(Attachment)
class AttachmentAdmin(ConversationAdmin):
    list_display = ["id", "name", "chat", "media_type", "size", "is_sent", "created_at"]
    list_filter = ["media_type", "is_sent"]
    list_select_related = ["chat"]
    search_fields = ["=id", "name", "=chat__transcript__id"]
    exclude = ["text", "outline", "forks"]
    view_on_site = False


@admin.register(MadeCall)
class MadeCallAdmin(ConversationAdmin):
    list_display = ["id", "chat_id", "tool", "status", "started_at"]
    list_filter = ["status"]
    search_fields = ["=id", "=family", "=chat_id", "tool"]


@admin.register(Feedback)
class FeedbackAdmin(ConversationAdmin):
    list_display = ["id", "agent", "version", "rating", "sent_by", "updated_at"]
    list_filter = ["rating"]
    list_select_related = ["agent"]
    search_fields = ["agent__id", "comment"]
