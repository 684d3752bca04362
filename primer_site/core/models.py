from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from knox.models import AbstractAuthToken

from primer_site.core.errors import Forbidden
from primer_site.core.fields import GroupList, IdList
from primer_site.core.secrets import EncryptedField


class Role(models.TextChoices):
    """In rising order: each role may do all that the one before it may."""

    MEMBER = "member"
    OPERATOR = "operator"
    ADMIN = "admin"


ROLES: list[str] = Role.values
LAPSED = "This account's access has lapsed. Sign in to the console with single sign-on to bring it back."


def lapse_notice_period() -> timedelta:
    return timedelta(days=min(7, settings.PRIMER_OIDC_LAPSE_DAYS / 4))


@dataclass(frozen=True)
class TokenLimit:
    """Of a token that may only run some agents, and read what it started."""

    token_id: str
    agents: list[str]


class User(AbstractUser):  # type: ignore[django-manager-missing]  # knox's manager has no types
    role = models.CharField(max_length=10, choices=Role, default=Role.MEMBER)
    # This is all there is to membership, so a check of groups costs no query.
    group_ids = GroupList("groups")
    # The issuer and the subject, for a user who comes by single sign-on.
    sso_subject = models.TextField(null=True, blank=True, unique=True, editable=False)
    # Set by the upgrade from 0.1.0. The time to lapse is counted from it in place of the last sign-in.
    sso_counted_from = models.DateTimeField(null=True, editable=False)
    # The provider gave no role at the last attempt.
    sso_refused = models.BooleanField(default=False, db_default=False, editable=False)
    # They were mailed about the coming lapse.
    sso_warned = models.BooleanField(default=False, db_default=False, editable=False)
    # When a token, a login or a right was last taken away. Open connections watch it.
    access_changed_at = models.DateTimeField(null=True, editable=False, db_index=True)

    # Set on the user of a request or a run that came with a limited token.
    limit: TokenLimit | None = None

    class Meta:
        ordering = ["username"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.limit:
            raise Forbidden("A limited token cannot change its user.")
        # The role alone opens Django admin.
        self.is_staff = self.is_superuser = self.role == Role.ADMIN
        if "role" in (fields := kwargs.get("update_fields") or ()):
            kwargs["update_fields"] = {*fields, "is_staff", "is_superuser"}
        super().save(*args, **kwargs)

    def clean(self) -> None:
        super().clean()
        if self._state.adding and User.objects.filter(username__iexact=self.username).exists():
            raise ValidationError({"username": ValidationError("A user with that username already exists.", "unique")})

    def limited_by(self, limit: TokenLimit | None) -> "User":
        """This user as that token has them: with a member's rights, whatever their role."""
        if limit is None:
            return self
        limited = copy(self)
        limited.role, limited.is_staff, limited.is_superuser, limited.limit = Role.MEMBER, False, False, limit
        return limited

    def has_role(self, role: str) -> bool:
        return self.is_active and ROLES.index(self.role) >= ROLES.index(role)

    @property
    def roles(self) -> list[str]:
        return [role for role in ROLES if self.has_role(role)]

    @property
    def lapses_at(self) -> datetime | None:
        """When a single-sign-on user's tokens, logins, triggers and Slack links stop, unless they sign in again."""
        if not (self.sso_subject and settings.PRIMER_OIDC_LAPSE_DAYS) or self.sso_refused:
            return None
        since = self.sso_counted_from or self.last_login or self.date_joined
        return since + timedelta(days=settings.PRIMER_OIDC_LAPSE_DAYS)

    @property
    def has_lapsed(self) -> bool:
        return self.sso_refused or (self.lapses_at is not None and self.lapses_at <= timezone.now())

    @property
    def lapses_soon(self) -> bool:
        return self.lapses_at is not None and timedelta() < self.lapses_at - timezone.now() <= lapse_notice_period()

    def lock(self) -> "User":
        """The stored row, held until the transaction ends. Rows that refer to the user can still be added."""
        return User.objects.select_for_update(no_key=True).get(pk=self.pk)

    def require_same_password(self) -> None:
        """Call it before creating a token or the like, so that a request from before a password reset fails."""
        if self.lock().password != self.password:
            raise Forbidden("The password has just been changed. Sign in again.")


class ApiToken(AbstractAuthToken):
    """Only a digest is stored."""

    name = models.CharField(max_length=100)
    # Not knox's `expiry`, at which it would delete the token, and nobody could tell why it stopped working.
    expires_at = models.DateTimeField(null=True, blank=True)
    agents = IdList(null=True, default=None)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-created"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def limit(self) -> TokenLimit | None:
        return None if self.agents is None else TokenLimit(self.pk, self.agents)


class AuditEntry(models.Model):
    at = models.DateTimeField(default=timezone.now)
    # A name and not a foreign key, so that the entry outlives the user. Empty for primer itself and its commands.
    actor = models.CharField(max_length=150, blank=True, db_index=True)
    action = models.CharField(max_length=30)
    kind = models.CharField(max_length=30)
    object_id = models.CharField(max_length=200)
    changes = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["kind", "object_id"])]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.action} {self.kind} {self.object_id}"


class Submission(models.Model):
    """A form or an API request with an idempotency key, and the answer that a repeat of it gets."""

    digest = models.CharField(primary_key=True, max_length=64)
    # Null while it is being carried out.
    status = models.PositiveSmallIntegerField(null=True, blank=True)
    headers = models.JSONField(default=dict, blank=True)
    # For the API: what was asked, and the answer's body, encrypted.
    request_digest = models.CharField(max_length=64, blank=True, db_default="", default="")
    body = models.TextField(blank=True, editable=False, db_default="", default="")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest


class Worker(models.Model):
    id = models.CharField(primary_key=True, max_length=40)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    started_at = models.DateTimeField(default=timezone.now)
    heartbeat_at = models.DateTimeField()
    # In Prometheus's text format.
    readings = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.id


class Job(models.Model):
    """Work other than a run that must happen on a worker, such as listing a server's tools."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = models.CharField(primary_key=True, max_length=40)
    kind = models.CharField(max_length=60)
    # What the Jobs page calls it. One with none is only part of answering a request, and is not listed.
    title = models.CharField(max_length=300, blank=True)
    payload = EncryptedField(default=dict, editable=False, has_plain_settings=True)
    user = models.ForeignKey(User, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=40, blank=True)
    # What it is doing, and how far it has come. A total of 0 means that the end is not known.
    progress = models.CharField(max_length=300, blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    # False while it does something that cannot be stopped halfway.
    can_cancel = models.BooleanField(default=True)
    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def finished(self) -> bool:
        return self.status not in (self.Status.QUEUED, self.Status.RUNNING)
