from django.contrib import admin

from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin
from toolsets.forms.servers import SecretsForm
from toolsets.models import Health, OAuthRecord, PinnedText, Policy, StoredTool, StoredToolset, ToolMark, UserConnection
from toolsets.servers.kinds import OAUTH_ENDPOINTS, OAUTH_FIELDS


@admin.register(StoredToolset)
class ToolsetAdmin(DefinitionAdmin):
    form = SecretsForm
    fields = [
        *("id", "kind", "command", "args", "env", "sealed_env", "url", "headers", "sealed_headers"),
        *("spec_url", "spec", "base_url", "timeout_seconds", "safe_to_repeat", "trusted", "groups"),
        *("credentials", "user_secrets", "send_identity", *OAUTH_FIELDS, *OAUTH_ENDPOINTS),
    ]
    list_display = ["id", "kind", "address", "status", "updated_at"]
    list_select_related = ["health"]
    list_filter = ["kind"]
    search_fields = ["id", "command", "url"]


@admin.register(Policy)
class PolicyAdmin(DefinitionAdmin):
    list_display = ["id", "toolset", "tool", "otherwise", "approvers", "updated_at"]
    list_filter = ["toolset", "otherwise", "approvers"]
    search_fields = ["id", "toolset", "tool"]


@admin.register(ToolMark)
class ToolMarkAdmin(DefinitionAdmin):
    list_display = ["id", "toolset", "tool", "trusted", "acts", "targets"]
    list_filter = ["toolset"]
    search_fields = ["id", "toolset", "tool"]


@admin.register(StoredTool)
class ToolAdmin(ReadOnlyAdmin):
    list_display = ["id", "toolset", "problem"]
    list_filter = ["toolset"]
    search_fields = ["id", "description"]


@admin.register(Health)
class HealthAdmin(ReadOnlyAdmin):
    list_display = ["toolset", "problem", "checked_at"]
    list_filter = ["checked_at"]
    search_fields = ["toolset__id", "problem"]


@admin.register(PinnedText)
class PinnedTextAdmin(ReadOnlyAdmin):
    list_display = ["fingerprint", "description"]
    search_fields = ["fingerprint", "description"]


@admin.register(UserConnection)
class UserConnectionAdmin(ReadOnlyAdmin):
    list_display = ["toolset", "user", "connected_at"]
    list_filter = ["toolset"]
    search_fields = ["toolset__id", "user__username"]


@admin.register(OAuthRecord)
class OAuthRecordAdmin(ReadOnlyAdmin):
    list_display = ["toolset", "kind", "expires_at"]
    list_filter = ["kind"]
    search_fields = ["toolset__id"]
