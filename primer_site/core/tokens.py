from django.db import transaction

from primer_site.core import audit
from primer_site.core.models import ApiToken, User


@transaction.atomic
def issue_token(user: User, name: str, actor: User | None) -> str:
    """The token itself, which is never stored and cannot be shown again."""
    row, token = ApiToken.objects.create(user=user, name=name[:100])
    audit.record(actor, "create", "token", row.name, {"user": [None, user.username]})
    return str(token)


@transaction.atomic
def revoke_token(token: ApiToken, actor: User | None) -> None:
    audit.record(actor, "delete", "token", token.name, {"user": [token.user.username, None]})
    token.delete()
