from django.contrib import admin

from agents.message_search.models import WordList
from primer_site.core.admin import ConversationAdmin


@admin.register(WordList)
class WordListAdmin(ConversationAdmin):
    list_display = ["transcript", "scope", "active_at"]
    list_filter = ["active_at"]
    search_fields = ["=transcript__id"]
