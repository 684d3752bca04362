"""Calls to Slack's Web API."""

from typing import Any

import aiohttp

from chats.bridges import limits
from chats.bridges.failures import NotDelivered, http_failure
from chats.bridges.models import Delivery
from primer_site.core.outbound.http import client_session

PASSING_ERRORS = (
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
)
REMEDIES = {
    "invalid_auth": "Check the bot token.",
    "not_authed": "Add the bot token.",
    "missing_scope": "Give the app the scopes in the manifest, and install it again.",
    "not_in_channel": "Invite the app to the channel.",
    "channel_not_found": "Check the channel's ID, and invite the app to it.",
}


async def send(delivery: Delivery) -> str:
    # Only a team that uses Slack pays for importing its SDK.
    from slack_sdk.errors import SlackApiError
    from slack_sdk.web.async_client import AsyncWebClient

    arguments = dict(delivery.payload)
    if delivery.replaces:
        if not delivery.replaces.receipt:
            raise NotDelivered("The message that it would update was never delivered.", final=True)
        channel, _, arguments["ts"] = delivery.replaces.receipt.rpartition(" ")
        arguments["channel"] = channel or arguments["channel"]
    token, url = delivery.bridge.token, delivery.bridge.real_url or AsyncWebClient.BASE_URL
    async with client_session(timeout=aiohttp.ClientTimeout(limits.SEND_SECONDS)) as session:
        # The SDK's own retries would not outlast a restart, and could not be seen.
        slack = AsyncWebClient(token, url, session=session, retry_handlers=[])
        try:
            response = await slack.api_call(arguments.pop("method"), json=arguments)
        except SlackApiError as error:
            raise _failure(error.response) from None
    # A message to a person lands in a channel of its own, which an update must name.
    is_elsewhere = response.get("ts") and response.get("channel", delivery.to) != delivery.to
    return f"{response['channel']} {response['ts']}" if is_elsewhere else response.get("ts", "")


def _failure(response: Any) -> NotDelivered:
    # For a body that is broken JSON, the SDK hands over aiohttp's response instead of its own.
    if not hasattr(response, "status_code"):
        return NotDelivered("Slack's answer could not be read.")
    if response.status_code != 200 or not isinstance(response.data, dict):
        return http_failure(response.status_code, response.headers)
    code = response.get("error", "without ok")
    return NotDelivered(f"Slack answered {code}. {REMEDIES.get(code, '')}".strip(), final=code not in PASSING_ERRORS)
