from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from chats.bridges.forms import AnyBridgeForm
from chats.bridges.models import Bridge, Delivery, HeldMail, LinkCode, SlackEvent, SlackLink, SlackThread
from primer_site.core.admin import ConversationAdmin, DefinitionAdmin, ReadOnlyAdmin


@admin.register(Bridge)
class BridgeAdmin(DefinitionAdmin):
    form = AnyBridgeForm
    list_display = ["id", "kind", "enabled", "agent", "url", "owner"]
    list_filter = ["kind", "enabled"]
    list_select_related = ["agent", "owner"]
    search_fields = ["id", "url"]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.origin = obj.origin or request.build_absolute_uri("/")
        super().save_model(request, obj, form, change)


@admin.register(Delivery)
class DeliveryAdmin(ConversationAdmin):
    list_display = ["reference", "bridge", "event", "to", "status", "attempts", "created_at"]
    list_filter = ["status", "event"]
    search_fields = ["reference", "about", "to", "error"]


@admin.register(HeldMail)
class HeldMailAdmin(ReadOnlyAdmin):
    list_display = ["to", "item_id", "is_reminder", "due_at"]
    list_filter = ["is_reminder"]
    search_fields = ["to", "item_id"]


@admin.register(SlackLink)
class SlackLinkAdmin(ReadOnlyAdmin):
    list_display = ["slack_user", "team", "user", "created_at"]
    list_filter = ["team"]
    search_fields = ["slack_user", "user__username"]


@admin.register(LinkCode)
class LinkCodeAdmin(ReadOnlyAdmin):
    list_display = ["user", "expires_at"]
    list_filter = ["expires_at"]
    search_fields = ["user__username"]


@admin.register(SlackThread)
class SlackThreadAdmin(ReadOnlyAdmin):
    list_display = ["channel", "ts", "bridge"]
    list_filter = ["bridge"]
    search_fields = ["channel", "ts"]


@admin.register(SlackEvent)
class SlackEventAdmin(ReadOnlyAdmin):
    list_display = ["key", "bridge", "created_at"]
    list_filter = ["bridge"]
    search_fields = ["key"]
