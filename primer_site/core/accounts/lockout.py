"""Login lockout. It counts failures by client address, and never locks out a browser that signed in before."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

from axes.attempts import get_cool_off_threshold
from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import QuerySet, Sum
from django.http import HttpRequest, HttpResponse

from primer_site.core.models import User

# From all addresses together. It bounds a guesser who has many, or whose proxy passes a forged header on.
MAX_FAILURES_FOR_A_NAME = 100
BROWSER_KNOWN_SECONDS = 365 * 24 * 3600


def client_address(request: HttpRequest) -> str | None:
    """Only the last entry of X-Forwarded-For is the proxy's own word. The client may have written the others."""
    address = _parse_address(request.META.get("REMOTE_ADDR", ""))
    if address and any(address in network for network in settings.PRIMER_TRUSTED_PROXIES):
        address = _parse_address(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()) or address
    if isinstance(address, IPv6Address) and not address.is_loopback:
        # An IPv6 client controls a whole /64, so that is counted as one address.
        address = ip_network((int(address), 64), strict=False).network_address
    return str(address) if address else None


def _parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """Some proxies add the port."""
    with suppress(ValueError):
        has_port = text.startswith("[") or text.count(":") == 1
        address = ip_address(urlsplit(f"//{text}").hostname or "" if has_port else text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


class Handler(AxesDatabaseHandler):
    """A known browser's failures are counted apart, under a secret name that takes the place of its user agent."""

    def user_login_failed(self, sender: Any, credentials: dict[str, Any], request: Any = None, **more: Any) -> None:
        if request and (browser := _known_browser(request, credentials)):
            request.axes_user_agent = browser
        super().user_login_failed(sender, credentials, request, **more)

    def filter_user_attempts(self, request: Any, credentials: dict[str, Any] | None = None) -> list[QuerySet[Any]]:
        if browser := _known_browser(request, credentials):
            return [_attempts_at_name(request, credentials).filter(user_agent=browser)]
        return super().filter_user_attempts(request, credentials)

    def get_failures(self, request: Any, credentials: dict[str, Any] | None = None) -> int:
        recent = _attempts_at_name(request, credentials).filter(attempt_time__gte=get_cool_off_threshold(request))
        in_all = recent.aggregate(count=Sum("failures_since_start", default=0))["count"]
        if in_all >= MAX_FAILURES_FOR_A_NAME and not _known_browser(request, credentials):
            return in_all
        return super().get_failures(request, credentials)


def _attempts_at_name(request: HttpRequest, credentials: dict[str, Any] | None) -> QuerySet[Any]:
    return AccessAttempt.objects.filter(username=get_client_username(request, credentials))


def _known_browser(request: HttpRequest, credentials: dict[str, Any] | None) -> str | None:
    user = User.objects.filter(username=get_client_username(request, credentials)).first()
    if user is None:
        return None
    return request.get_signed_cookie(_cookie_name(user), None, _salt(user), BROWSER_KNOWN_SECONDS)


def _cookie_name(user: User) -> str:
    return f"known_browser_{user.pk}"


def _salt(user: User) -> str:
    """It changes with the password, so that a reset forgets a thief's browser."""
    return user.get_session_auth_hash()


def remember_browser(request: Any, user: User, **signal: Any) -> None:
    request.browser_known_to = user


def set_known_browser_cookie(get_response: Callable[[Any], HttpResponse]) -> Callable[[Any], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if user := getattr(request, "browser_known_to", None):
            response.set_signed_cookie(
                _cookie_name(user),
                f"known-browser-{secrets.token_hex(16)}",
                _salt(user),
                max_age=BROWSER_KNOWN_SECONDS,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware
