from typing import Any

from django.urls import reverse

from chats.bridges.models import Bridge

MAX_NAME_LENGTH = 35


def request_url(bridge: Bridge) -> str:
    return bridge.link(reverse("bridges:slack", args=[bridge.pk]))


def manifest(bridge: Bridge) -> dict[str, Any]:
    """Slack makes the app from this."""
    name, url = str(bridge.agent_id)[:MAX_NAME_LENGTH], request_url(bridge)
    scopes = ["app_mentions:read", "chat:write", "files:read", "channels:history", "groups:history", "im:history"]
    events = ["app_mention", "message.channels", "message.groups", "message.im"]
    return {
        "display_information": {"name": name},
        "features": {
            "bot_user": {"display_name": name},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
        },
        "oauth_config": {"scopes": {"bot": scopes}},
        "settings": {
            "event_subscriptions": {"request_url": url, "bot_events": events},
            "interactivity": {"is_enabled": True, "request_url": url},
        },
    }
