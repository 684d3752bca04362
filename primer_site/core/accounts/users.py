"""The rules for changing a user. The console, the API and Django admin all come through here."""

from typing import Any

from axes.utils import reset as reset_lockout
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from primer_site.core import audit
from primer_site.core.accounts import open_logins, standing_access
from primer_site.core.db import locks
from primer_site.core.errors import Conflict
from primer_site.core.fields import groups_problem
from primer_site.core.models import Role, User

MAX_PASSWORD_LENGTH = 1000
EDITABLE_FIELDS = ["role", "group_ids", "email", "is_active"]


def active_admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True)


@transaction.atomic
def create_user(user: User, password: str, actor: User | None) -> User:
    lock_users()
    _set_valid_password(user, password)
    user.full_clean()
    user.save()
    audit.record(actor, "create", "user", user.username, {"role": [None, user.role]})
    return user


@transaction.atomic
def create_first_admin(user: User, password: str) -> User:
    lock_users()
    if active_admins().exists():
        raise Conflict("The admin has already been created. Sign in instead.")
    user.role = Role.ADMIN
    return create_user(user, password, actor=None)


@transaction.atomic
def update_user(user: User, actor: User | None) -> User:
    """Save the role, the groups, the email address and whether the user is active."""
    lock_users()
    refuse_losing_last_admin(user)
    if problem := groups_problem(user.group_ids):
        raise ValidationError({"group_ids": problem})
    user.group_ids = sorted(set(user.group_ids))
    stored = User.objects.values(*EDITABLE_FIELDS).get(pk=user.pk).items()
    if changes := {name: [old, getattr(user, name)] for name, old in stored if old != getattr(user, name)}:
        user.save(update_fields=list(changes))
        audit.record(actor, "update", "user", user.username, changes)
        open_logins.check_again(user)
    return user


@transaction.atomic
def set_password(user: User, password: str, actor: User | None, end_access: bool = True) -> User:
    """Also ends the user's logins and lifts a lockout. `end_access` ends whatever else a thief may have left."""
    _set_valid_password(user, password)
    user.save(update_fields=["password"])
    finish_password_change(user, actor, end_access)
    return user


def finish_password_change(user: User, actor: User | None, end_access: bool) -> None:
    open_logins.check_again(user)
    if end_access:
        standing_access.end_all(user, actor)
    reset_lockout(username=user.username)
    audit.record(actor, "update", "user", user.username, {"password": ["(secret)", "(secret)"]})


def end_login(request: HttpRequest, user: User | None, **signal: Any) -> None:
    """Django announces a sign-out before it deletes the session, and the user's sockets must find it gone."""
    if user:
        request.session.flush()
        open_logins.check_again(user)


def lock(pk: int) -> User | None:
    """The stored user, whom nobody else can edit until the transaction ends."""
    lock_users()
    return User.objects.filter(pk=pk).first()


def refuse_losing_last_admin(user: User) -> None:
    if not user.has_role(Role.ADMIN) and list(active_admins().values_list("pk", flat=True)[:2]) == [user.pk]:
        raise Conflict(f"{user.username} is the last admin. Make someone else an admin first.", "last_admin")


def check_new_password(password: str, user: User | None = None) -> None:
    if len(password) > MAX_PASSWORD_LENGTH:
        raise ValidationError(f"A password may have at most {MAX_PASSWORD_LENGTH} characters.", "max_length")
    validate_password(password, user)


def _set_valid_password(user: User, password: str) -> None:
    try:
        check_new_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error}) from None
    user.set_password(password)


def lock_users() -> None:
    """Two admins who demote each other at once must not both succeed."""
    locks.take(b"users")
