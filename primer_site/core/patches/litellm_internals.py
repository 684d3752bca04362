"""Two changes to LiteLLM, which has no setting for either. Nothing here imports it."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from primer_site.core.outbound.http import client_session


def use_our_http_sessions() -> None:
    """LiteLLM's own have other rules for proxies, and refuse a long header."""
    handlers = import_module("litellm.llms.custom_httpx.http_handler")
    transport = import_module("litellm.llms.custom_httpx.aiohttp_transport").LiteLLMAiohttpTransport
    handlers.AsyncHTTPHandler.create_aiohttp_transport = staticmethod(lambda **_: transport(client=client_session))


class _KeepingUnknown(dict[str, str]):
    def get(self, reason: str, default: Any = None) -> Any:
        return super().get(reason, reason)


def keep_finish_reasons(failures: Iterable[str]) -> None:
    """LiteLLM turns these, and any that it does not know, into "stop". Half an answer would pass for a whole one."""
    helpers: Any = import_module("litellm.litellm_core_utils.core_helpers")
    helpers._FINISH_REASON_MAP = _KeepingUnknown(helpers._FINISH_REASON_MAP | {reason: reason for reason in failures})
