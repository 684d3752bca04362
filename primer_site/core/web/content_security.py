"""The content security policy: a page loads nothing from another host and runs no inline code."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_and_async_middleware

POLICY = "; ".join(
    [
        "default-src 'self'",
        "img-src 'self' data:",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)


def _with_policy(response: HttpResponseBase) -> HttpResponseBase:
    response.headers.setdefault("Content-Security-Policy", POLICY)
    return response


@sync_and_async_middleware
def content_security_policy(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    async def add_policy_async(request: HttpRequest) -> HttpResponseBase:
        return _with_policy(await get_response(request))

    def add_policy(request: HttpRequest) -> HttpResponseBase:
        return _with_policy(get_response(request))

    return add_policy_async if iscoroutinefunction(get_response) else add_policy
