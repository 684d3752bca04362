"""Reading a role and an email address from what an OpenID Connect provider says of a user."""

import logging
from typing import Any

from django.conf import settings

from primer_site.core.models import ROLES

logger = logging.getLogger(__name__)

Claims = dict[str, Any]

ANYONE = "*"
# Microsoft Entra never sends the first. Its own claim says that the owner of the address's domain is verified.
EMAIL_PROOFS = ("email_verified", "xms_edov")
OVERAGE_ADVICE = (
    "The identity provider left out your groups, because you are in too many. In the app's token configuration, an "
    "admin can limit the claim to “Groups assigned to the application”, or use app roles and set "
    "PRIMER_OIDC_ROLE_CLAIM=roles."
)


def merged(id_token: Claims, userinfo: Claims) -> Claims:
    """The ID token wins, except that an address stays with the claims that vouch for it."""
    claims = userinfo | id_token
    if not _vouches_for_email(id_token) and _vouches_for_email(userinfo):
        return claims | {name: userinfo.get(name) for name in ("email", *EMAIL_PROOFS)}
    return claims | {name: id_token.get(name) for name in EMAIL_PROOFS} if id_token.get("email") else claims


def role_values(claims: Claims) -> Any:
    return values_of(claims, settings.PRIMER_OIDC_ROLE_CLAIM)


def groups_in(claims: Claims) -> list[Any] | None:
    """None if the provider left them out for being too many."""
    if has_overage(claims, settings.PRIMER_OIDC_GROUPS_CLAIM):
        return None
    values = values_of(claims, settings.PRIMER_OIDC_GROUPS_CLAIM)
    return values if isinstance(values, list) else [values]


def values_of(claims: Claims, name: str) -> Any:
    """The claim's name may be a path, as in `realm_access.roles`, or itself hold dots, as a URL does."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return found


def role_in(claims: Claims) -> str:
    values = role_values(claims)
    held = [ANYONE, *(values if isinstance(values, list) else [values])]
    roles = (role for value, role in settings.PRIMER_OIDC_ROLES.items() if value in held)
    return max(roles, key=ROLES.index, default="")


def has_overage(claims: Claims, name: str = "") -> bool:
    """Past 200 groups, Entra sends a pointer to them and not the groups. That says nothing about the user's role."""
    name = name or settings.PRIMER_OIDC_ROLE_CLAIM
    is_elsewhere = name in (claims.get("_claim_names") or ()) or (
        name == "groups" and _is_true(claims.get("hasgroups"))
    )
    return is_elsewhere and values_of(claims, name) is None


def verified_email(claims: Claims) -> str:
    if _vouches_for_email(claims):
        return str(claims["email"])[:254]
    if claims.get("email") and "tid" in claims and claims.get("xms_edov") is None:
        logger.warning("An email address from Entra was not taken. Add the optional claim xms_edov to the ID token.")
    return ""


def _vouches_for_email(claims: Claims) -> bool:
    proofs = [claims[name] for name in EMAIL_PROOFS if claims.get(name) is not None]
    return bool(claims.get("email") and proofs) and all(map(_is_true, proofs))


def _is_true(value: Any) -> bool:
    """Some providers send a boolean as text."""
    return str(value).lower() in ("true", "1")
