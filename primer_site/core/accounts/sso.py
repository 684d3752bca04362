"""Single sign-on with OpenID Connect. Authlib checks the state, nonce, signature, issuer and audience."""

import logging
import re
from functools import cache
from itertools import chain, count
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from primer_site.core import audit
from primer_site.core.accounts import lapsing, open_logins, users
from primer_site.core.accounts.claims import (
    OVERAGE_ADVICE,
    Claims,
    groups_in,
    has_overage,
    merged,
    role_in,
    role_values,
    verified_email,
)
from primer_site.core.groups.models import Group, groups_after_sign_in
from primer_site.core.models import Role, User
from primer_site.core.views import public_url

logger = logging.getLogger(__name__)

SECONDS = 10


@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    wanted = request.GET.get("next", "")
    request.session["after_sso"] = wanted if url_has_allowed_host_and_scheme(wanted, None) else "/"
    try:
        return provider.authorize_redirect(request, public_url(request, reverse("accounts:sso-callback")))
    except (OSError, RuntimeError) as error:
        logger.warning("The identity provider cannot be reached: %s", error)
        return _refuse(request, "The identity provider cannot be reached. An admin can check PRIMER_OIDC_ISSUER.", 502)


@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    provider = _provider()
    try:
        user = _user_for(claims := _claims(provider, request))
    except (AuthlibBaseError, JoseError, OSError) as error:
        return _refuse(request, f"The sign-in could not be confirmed ({error}).", 400)
    except PermissionDenied as error:
        return _refuse(request, str(error), 403)
    destination = request.session.pop("after_sso", "/")
    lapsing.renew(user)
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    if has_overage(claims):
        messages.error(request, f"Your role was not checked. {OVERAGE_ADVICE}")
    return redirect(destination if destination.startswith("/") else "/")


def _provider() -> Any:
    if not settings.PRIMER_OIDC_ISSUER:
        raise Http404
    return _client(settings.PRIMER_OIDC_ISSUER, settings.PRIMER_OIDC_CLIENT_ID, settings.PRIMER_OIDC_CLIENT_SECRET)


@cache
def _client(issuer: str, client_id: str, client_secret: str) -> Any:
    # Imported on first use, since most installs never need it.
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "sso",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": settings.PRIMER_OIDC_SCOPES,
            "code_challenge_method": "S256",
            "default_timeout": SECONDS,
        },
    )


def _claims(provider: Any, request: HttpRequest) -> Claims:
    token = provider.authorize_access_token(request)
    if not (claims := token.get("userinfo")):
        raise PermissionDenied("The identity provider sent no ID token. PRIMER_OIDC_SCOPES must hold openid.")
    # Some providers leave groups out of the ID token.
    needs_groups = Group.objects.exclude(sso_value="").exists() and groups_in(claims) == [None]
    if (role_values(claims) is None or needs_groups) and provider.server_metadata.get("userinfo_endpoint"):
        more = provider.userinfo(token=token)
        return merged(dict(claims), dict(more)) if more.get("sub") == claims["sub"] else claims
    return claims


def _user_for(claims: Claims) -> User:
    """Never found by name or address, which people can often choose for themselves at the provider."""
    role, subject = role_in(claims), f"{claims['iss']} {claims['sub']}"
    user = User.objects.filter(sso_subject=subject).first()
    if has_overage(claims):
        logger.warning("The groups of %s are unknown. %s", user or subject, OVERAGE_ADVICE)
        role = user.role if user and not user.sso_refused else role
        if not role:
            raise PermissionDenied(OVERAGE_ADVICE)
    if user:
        _follow_provider(user, role, claims)
    if not role:
        claim = settings.PRIMER_OIDC_ROLE_CLAIM
        raise PermissionDenied(f"Your account has no role in primer: its {claim} claim gives none.")
    if user and not user.is_active:
        raise PermissionDenied("Your account in primer has been deactivated.")
    return user or _new_user(claims, role, subject)


@transaction.atomic
def _follow_provider(user: User, role: str, claims: Claims) -> None:
    """Someone who is given no role lapses at once."""
    users.lock_users()
    user.refresh_from_db(fields=["group_ids"])
    wanted = {"role": role or Role.MEMBER.value, "email": user.email or verified_email(claims), "sso_refused": not role}
    # Where the provider does not say, the user gains no group and keeps none that follows it.
    wanted["group_ids"] = groups_after_sign_in(user, groups_in(claims) or ())
    if changes := {name: [getattr(user, name), new] for name, new in wanted.items() if getattr(user, name) != new}:
        for name in changes:
            setattr(user, name, wanted[name])
        user.save(update_fields=list(changes))
        audit.record(None, "update", "user", user.username, changes)
        open_logins.check_again(user)


@transaction.atomic
def _new_user(claims: Claims, role: str, subject: str) -> User:
    user = User.objects.create_user(_free_name(claims), verified_email(claims), role=role, sso_subject=subject)
    audit.record(None, "create", "user", user.username, {"role": [None, role]})
    _follow_provider(user, role, claims)
    return user


def _free_name(claims: Claims) -> str:
    wanted = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]", "-", User.normalize_username(wanted))[:140]
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())


def _refuse(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    return render(request, "registration/sso_refused.html", {"reason": reason}, status=status)
