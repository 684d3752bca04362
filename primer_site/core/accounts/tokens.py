from django.db import transaction
from knox import auth
from rest_framework.exceptions import AuthenticationFailed

from primer_site.core import audit
from primer_site.core.accounts import open_logins
from primer_site.core.models import LAPSED, ApiToken, User


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> tuple[User, ApiToken]:
        # knox fails on bytes that are not UTF-8.
        if not token.isascii():
            raise AuthenticationFailed("Invalid token.")
        return super().authenticate_credentials(token)

    def validate_user(self, auth_token: ApiToken) -> tuple[User, ApiToken]:
        if auth_token.user.is_active and auth_token.user.has_lapsed:
            raise AuthenticationFailed(LAPSED)
        return super().validate_user(auth_token)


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
def issue_token(user: User, name: str, actor: User | None) -> str:
    """The token itself, which is never stored and cannot be shown again."""
    user.require_same_password()
    row, token = ApiToken.objects.create(user=user, name=name[:100])
    audit.record(actor, "create", "token", row.name, {"user": [None, user.username]})
    return str(token)


@transaction.atomic
def revoke_token(token: ApiToken, actor: User | None) -> None:
    open_logins.check_again(token.user)
    audit.record(actor, "delete", "token", token.name, {"user": [token.user.username, None]})
    token.delete()
