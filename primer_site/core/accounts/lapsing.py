"""A single-sign-on user lapses some time after their last sign-in, since primer is never told that someone left.

`User.lapses_at` says when. Nothing is deleted, so the next sign-in brings everything back.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import AnonymousUser
from django.db.models import DateTimeField, ExpressionWrapper, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from primer_site.core.accounts.standing_access import has_any_that_lapses
from primer_site.core.models import User, lapse_notice_period


def users_near_lapse() -> QuerySet[User]:
    """Users with tokens, triggers or links who lapse within the notice period, or just have."""
    if not settings.PRIMER_OIDC_LAPSE_DAYS:
        return User.objects.none()
    lasts, now = timedelta(days=settings.PRIMER_OIDC_LAPSE_DAYS), timezone.now()
    lapse = ExpressionWrapper(Coalesce("sso_counted_from", "last_login", "date_joined") + lasts, DateTimeField())
    users = User.objects.filter(has_any_that_lapses(), is_active=True, sso_subject__isnull=False, sso_refused=False)
    near = (now - lapse_notice_period(), now + lapse_notice_period())
    return users.alias(lapse=lapse).filter(lapse__range=near).order_by("lapse")


def warning(user: User, sign_in_url: str) -> str:
    """For mail and Slack."""
    lapses_at: datetime | None = user.lapses_at
    return (
        f"Your access to primer lapses on {lapses_at:%Y-%m-%d at %H:%M} UTC. Your API tokens, triggers and Slack link "
        f"then stop. To keep them, sign in: {sign_in_url}"
    )


def renew(user: User) -> None:
    user.last_login, user.sso_counted_from, user.sso_refused, user.sso_warned = timezone.now(), None, False, False
    user.save(update_fields=["last_login", "sso_counted_from", "sso_refused", "sso_warned"])


def password_renews(user: User) -> bool:
    """A password says nothing of whether the provider still knows the user."""
    return not (user.sso_subject and settings.PRIMER_OIDC_ISSUER)


def note_sign_in(user: User, **signal: Any) -> None:
    """Takes the place of Django's `update_last_login`. Single sign-on calls `renew` itself."""
    if password_renews(user):
        renew(user)


def refuse_lapsed_logins(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        request.user = SimpleLazyObject(lambda: _unless_lapsed(get_user(request)))  # type: ignore[assignment]
        return get_response(request)

    return middleware


def _unless_lapsed(user: Any) -> Any:
    return AnonymousUser() if user.is_authenticated and user.has_lapsed else user
