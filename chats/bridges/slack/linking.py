"""Linking a Slack user to one of ours.

The code goes from the console to Slack. A link that went the other way could be forwarded to an operator, whose one
click would hand over their rights.
"""

import hashlib
import re
import secrets

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from chats.bridges import limits
from chats.bridges.models import Bridge, LinkCode, SlackLink
from primer_site.core import audit
from primer_site.core.accounts import lapsing
from primer_site.core.models import User

# Pasting often brings formatting with it.
_COMMAND = re.compile(r"[\s`*_]*link\s+([0-9a-f]{20})[\s`*_.]*", re.IGNORECASE)


@transaction.atomic
def new_link_command(user: User) -> str:
    """What to send to the app in Slack. It replaces the user's last one."""
    user.require_same_password()
    code = secrets.token_hex(10)
    fields = {"digest": _digest(code), "expires_at": timezone.now() + limits.LINK_CODE_LASTS}
    LinkCode.objects.update_or_create(user=user, defaults=fields)
    return f"link {code}"


def code_in(text: str) -> str:
    found = _COMMAND.fullmatch(text)
    return found[1].lower() if found else ""


def link(bridge: Bridge, team: str, slack_user: str, code: str) -> User:
    valid = LinkCode.objects.filter(digest=_digest(code), expires_at__gt=timezone.now())
    found = valid.first()
    if not found or not valid.delete()[0]:
        raise PermissionDenied(f"That code has expired or been used. Get a new one at {_page(bridge)}")
    SlackLink.objects.update_or_create(team=team, slack_user=slack_user, defaults={"user": found.user})
    audit.record(found.user, "link", "slack", slack_user, {"user": [None, found.user.username]})
    return found.user


def user_behind(bridge: Bridge, team: str, slack_user: str) -> User:
    """Raises PermissionDenied with what the person can do about it."""
    found = SlackLink.objects.select_related("user").filter(team=team, slack_user=slack_user).first()
    if not found:
        raise PermissionDenied(
            f"Your Slack account is not linked to primer yet. Get a code at {_page(bridge)} and send it to me."
        )
    if not found.user.is_active:
        raise PermissionDenied("Your primer account is deactivated.")
    if found.user.has_lapsed:
        raise PermissionDenied(f"Your access to primer has lapsed. Sign in to bring it back: {_sign_in_page(bridge)}")
    return found.user


def lapse_warning(bridge: Bridge, user: User) -> str:
    return lapsing.warning(user, _sign_in_page(bridge)) if user.lapses_soon else ""


def links_of(user: User) -> QuerySet[SlackLink]:
    return SlackLink.objects.filter(user=user)


def unlink_all(user: User, actor: User | None) -> None:
    # The code goes first, so that it cannot make a link after the links are gone.
    LinkCode.objects.filter(user=user).delete()
    for found in links_of(user):
        found.remove(actor)


def _sign_in_page(bridge: Bridge) -> str:
    return bridge.link(reverse("accounts:sso"))


def _page(bridge: Bridge) -> str:
    return bridge.link(reverse("bridges:links"))


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()
