from django.contrib import admin

from agents.runs.models import ClientRequest, InboxItem, Message, Run, Source, Step, ToolCall, Transcript
from primer_site.core.admin import ConversationAdmin, ReadOnlyAdmin


@admin.register(Transcript)
class TranscriptAdmin(ConversationAdmin):
    list_display = ["id", "kind", "owner", "agent", "last_seq", "updated_at"]
    list_filter = ["kind", "paused", "shared"]
    list_select_related = ["owner", "agent"]
    search_fields = ["=id", "owner__username", "agent__id"]


@admin.register(Message)
class MessageAdmin(ConversationAdmin):
    list_display = ["transcript", "seq", "role", "agent", "created_at"]
    list_filter = ["role", "is_error"]
    search_fields = ["=transcript__id", "=run_id", "content"]


@admin.register(Run)
class RunAdmin(ConversationAdmin):
    list_display = ["id", "kind", "name", "user", "status", "open_items", "created_at"]
    list_filter = ["status", "kind"]
    list_select_related = ["user"]
    search_fields = ["=id", "=root_id", "agent_name", "user__username", "error_code"]
    ordering = ["-created_at"]


@admin.register(Step)
class StepAdmin(ConversationAdmin):
    list_display = ["run", "number", "provider", "model", "finish", "input_tokens", "output_tokens", "started_at"]
    list_filter = ["finish", "usage_estimated"]
    search_fields = ["=run__id", "provider", "model"]


@admin.register(ToolCall)
class ToolCallAdmin(ConversationAdmin):
    list_display = ["id", "run", "tool", "status", "created_at"]
    list_filter = ["status"]
    search_fields = ["=id", "=run__id", "tool"]
    ordering = ["-created_at"]


@admin.register(InboxItem)
class InboxItemAdmin(ConversationAdmin):
    list_display = ["id", "kind", "status", "tool", "owner", "decided_by", "created_at"]
    list_filter = ["status", "kind"]
    list_select_related = ["owner"]
    search_fields = ["=id", "=run__id", "tool", "decided_by", "owner__username"]
    ordering = ["-created_at"]


@admin.register(ClientRequest)
class ClientRequestAdmin(ReadOnlyAdmin):
    list_display = ["run", "user", "key", "retries"]
    list_filter = ["retries"]
    list_select_related = ["run", "user"]
    search_fields = ["=run__id", "=key", "user__username"]


@admin.register(Source)
class SourceAdmin(ConversationAdmin):
    list_display = ["id", "home", "origin"]
    list_filter = ["origin"]
    search_fields = ["=home__id"]
