"""Each user's own account at a `per_user` toolset: connecting it, revoking it, and choosing whose serves a listing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from primer_site.core import access, audit
from primer_site.core.errors import Conflict
from primer_site.core.models import Role, User
from primer_site.core.registry import Registry
from toolsets.models import Credentials, Kind, OAuthRecord, StoredToolset, UserConnection
from toolsets.servers import settings
from toolsets.servers.server import Server

OWN_KEY_REFUSED = "If your key or sign-in has expired, connect again under Account > Connections."

# A key that is copied from a web page or a chat may bring these along.
ZERO_WIDTH = str.maketrans("", "", "\u200b\u2060\ufeff")

# Given the toolset's id and the user, after the commit.
on_connected: Registry[Callable[[str, User], None]] = Registry()


def connectable_by(user: User) -> QuerySet[StoredToolset]:
    """Each has the user's `connected_at`, or None. One whose groups they have left stays until they revoke it."""
    own = connections_of(user).filter(toolset=OuterRef("pk"))
    rows = StoredToolset.objects.filter(credentials=Credentials.PER_USER)
    rows = rows.filter(access.condition(user, access.USE, StoredToolset) | Exists(own))
    return rows.annotate(connected_at=Subquery(own.values("connected_at")))


def connections_of(user: Any) -> QuerySet[UserConnection]:
    return UserConnection.objects.filter(user=user)


def secrets_field(toolset: StoredToolset) -> str:
    return "env" if toolset.kind == Kind.STDIO else "headers"


def connect_with_keys(toolset: StoredToolset, user: User, **given: dict[str, str]) -> None:
    """`given` is `headers` or `env`. Raises ValidationError unless it holds just what the toolset asks of a user."""
    field = secrets_field(toolset)
    if not toolset.user_secrets:
        raise ValidationError({field: f"{toolset.id} takes no key. Sign in to it under Account > Connections."})
    fold = str if field == "env" else str.lower
    wanted = {fold(name): name for name in toolset.user_secrets}
    for kind, values in given.items():
        if (kind != field and values) or any(fold(name) not in wanted for name in values):
            raise ValidationError({kind: f"You can set only {', '.join(toolset.user_secrets)}, in {field}."})
    secrets = {wanted[fold(name)]: value.translate(ZERO_WIDTH).strip() for name, value in given.get(field, {}).items()}
    if missing := [name for name in toolset.user_secrets if not secrets.get(name)]:
        raise ValidationError({field: f"Give a value for {', '.join(missing)}."})
    try:
        (settings.clean_env if field == "env" else settings.clean_headers)(secrets, {})
    except ValidationError as error:
        raise ValidationError({field: error}) from None
    connect(toolset, user, secrets)


@transaction.atomic
def connect(toolset: StoredToolset, user: User, secrets: dict[str, str]) -> None:
    access.require(user, access.USE, toolset)
    stored = StoredToolset.lock(toolset.id)
    if stored is None or stored.server != toolset.server:
        raise Conflict(f"An admin has just changed {toolset.id}. Connect again.", "changed")
    fields = {"secrets": secrets, "connected_at": timezone.now()}
    UserConnection.objects.update_or_create(toolset=stored, user=user, defaults=fields)
    audit.record(user, "connect", stored.id_prefix, stored.id)
    if user.has_role(Role.ADMIN) and stored.problem:
        stored.refresh(user)
    for listener in on_connected:
        transaction.on_commit(partial(listener, stored.id, user))


@transaction.atomic
def disconnect(toolset_id: str, user: User, actor: User | None) -> None:
    """OAuth tokens serve no call once this is done. `oauth_flow.revoke` then deletes them."""
    if connections_of(user).filter(toolset=toolset_id).delete()[0]:
        audit.record(actor, "disconnect", StoredToolset.id_prefix, toolset_id, {"user": [user.username, None]})


def disconnect_all(user: User, actor: User | None) -> None:
    for toolset_id in connections_of(user).values_list("toolset", flat=True):
        disconnect(toolset_id, user, actor)
    OAuthRecord.objects.filter(user=user).delete()


def forget_refused(toolset_id: str, user_id: int | None) -> None:
    if user := User.objects.filter(pk=user_id or 0).first():
        disconnect(toolset_id, user, None)


def server_for_listing(toolset: StoredToolset, admin_id: int | None = None) -> Server:
    """With that admin's connection, or else that of the admin who connected last, or else with none."""
    if not toolset.is_per_user:
        return toolset.server
    of_admins = toolset.connections.filter(user__role=Role.ADMIN, user__is_active=True).order_by("-connected_at")
    connection = of_admins.filter(user=admin_id or 0).first() or of_admins.first()
    return connection.server if connection else toolset.server
