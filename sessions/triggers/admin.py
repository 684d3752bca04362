from django.contrib import admin

from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin
from sessions.triggers.forms import TriggerForm
from sessions.triggers.models import Firing, Trigger


@admin.register(Trigger)
class TriggerAdmin(DefinitionAdmin):
    form = TriggerForm
    list_display = ["id", "kind", "agent", "graph", "enabled", "run_as", "next_at", "failures", "managed_by"]
    list_filter = ["kind", "enabled", "managed_by"]
    list_select_related = ["agent", "graph", "run_as"]
    search_fields = ["id", "description"]


@admin.register(Firing)
class FiringAdmin(ReadOnlyAdmin):
    list_display = ["trigger", "cause", "status", "detail", "due_at", "created_at"]
    fields = ["trigger", "cause", "status", "detail", "session_id", "due_at", "delivery", "created_at"]
    list_filter = ["status", "cause"]
    search_fields = ["trigger__id", "detail", "delivery", "idempotency_key"]
