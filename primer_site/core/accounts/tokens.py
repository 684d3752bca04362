from contextlib import suppress
from copy import copy
from datetime import datetime, timedelta

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import OperationalError, transaction
from django.utils import timezone
from knox import auth
from rest_framework.exceptions import AuthenticationFailed

from primer_site.core import access, audit
from primer_site.core.accounts import open_logins
from primer_site.core.models import LAPSED, ApiToken, Role, User

# So that a busy token does not cost a write for each request.
LAST_USE_PRECISION = timedelta(minutes=1)


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> tuple[User, ApiToken]:
        # knox fails on bytes that are not UTF-8.
        if not token.isascii():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)

    def validate_user(self, auth_token: ApiToken) -> tuple[User, ApiToken]:
        if auth_token.user.is_active and auth_token.user.has_lapsed:
            raise AuthenticationFailed(LAPSED)
        user, _ = super().validate_user(auth_token)
        if auth_token.has_expired:
            raise AuthenticationFailed(f"The token expired on {auth_token.expires_at:%Y-%m-%d}.")
        _note_use(auth_token)
        auth_token.user = user.limited_by(auth_token.limit)
        return auth_token.user, auth_token


def _note_use(token: ApiToken) -> None:
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
        # A full disk must not stop a token from reading.
        with suppress(OperationalError):
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)


def bearer_of(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def find_token(token: str) -> ApiToken | None:
    """For ways in that are not DRF views. None unless it is an active user's."""
    try:
        return TokenAuthentication().authenticate_credentials(token.encode())[1]
    except AuthenticationFailed:
        return None


@transaction.atomic
def issue_token(
    user: User, name: str, actor: User | None, expires_at: datetime | None = None, agents: list[str] | None = None
) -> str:
    """The token itself, which is never stored and cannot be shown again."""
    user.require_same_password()
    if expires_at and expires_at <= timezone.now():
        raise ValidationError({"expires_at": "That time has passed."})
    if agents is not None:
        agents = sorted(set(agents))
        if unknown := set(agents).difference(runnable_agents(user)):
            raise ValidationError({"agents": f"There is no agent {min(unknown)} that a member's token could run."})
        if not agents:
            raise ValidationError({"agents": "Name at least one agent, or leave this out for a token with no limit."})
    row, token = ApiToken.objects.create(user=user, name=name[:100], expires_at=expires_at, agents=agents)
    facts = {"user": user.username, "expires_at": expires_at, "agents": agents}
    audit.record(actor, "create", "token", row.name, {name: [None, value] for name, value in facts.items() if value})
    return str(token)


def runnable_agents(user: User) -> list[str]:
    """Those that a limited token of this user's could run."""
    as_member = copy(user)
    as_member.role = Role.MEMBER
    agents = access.restrict(apps.get_model("agents", "Agent"), as_member, access.USE)
    return list(agents.order_by("id").values_list("id", flat=True))


@transaction.atomic
def revoke_token(token: ApiToken, actor: User | None) -> None:
    open_logins.check_again(token.user)
    audit.record(actor, "delete", "token", token.name, {"user": [token.user.username, None]})
    token.delete()
