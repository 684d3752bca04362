"""Mail before a single-sign-on user lapses. Someone who only uses a token or a trigger opens no page."""

from django.db import transaction
from django.urls import reverse

from chats.bridges.deliveries import queue
from chats.bridges.models import Bridge, Kind
from primer_site.core.accounts import lapsing, standing_access
from primer_site.core.accounts.users import active_admins
from primer_site.core.models import User

EVENT = "user.lapsing"
EVERY_SECONDS = 600


def mail_lapse_notices() -> None:
    if not (bridge := Bridge.objects.listening().filter(kind=Kind.EMAIL).first()):
        return
    for user in lapsing.users_near_lapse().filter(sso_warned=False):
        with transaction.atomic():
            unwarned = User.objects.filter(pk=user.pk, sso_warned=False, last_login=user.last_login)
            if user.lapses_soon and unwarned.update(sso_warned=True):
                _mail(bridge, user)


def _mail(bridge: Bridge, user: User) -> None:
    if user.email:
        body = lapsing.warning(user, bridge.link(reverse("accounts:sso")))
        queue(bridge, EVENT, {"subject": "[primer] Sign in to keep your access", "body": f"{body}\n"}, to=user.email)
    subject = f"The access of {user} lapses on {user.lapses_at:%Y-%m-%d}"
    body = (
        f"{subject}, unless they sign in with single sign-on. That stops their "
        f"{standing_access.describe(user, only_lapsing=True)}.\n{bridge.link(reverse('accounts:users'))}\n"
    )
    for admin in active_admins().exclude(email="").exclude(pk=user.pk):
        queue(bridge, EVENT, {"subject": f"[primer] {subject}", "body": body}, to=admin.email)
