from django.contrib import admin

from agents.record.models import RecordedCall
from primer_site.core.admin import ReadOnlyAdmin


@admin.register(RecordedCall)
class RecordedCallAdmin(ReadOnlyAdmin):
    list_display = ["at", "tool", "user", "agent", "status", "decided_by"]
    list_filter = ["status"]
    search_fields = ["search_text"]
