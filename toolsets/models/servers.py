"""The toolsets that are rows: MCP servers, and REST APIs that have an OpenAPI spec."""

import hashlib
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction

from primer_site.core import audit
from primer_site.core.accounts import open_logins
from primer_site.core.definitions.destinations import MaskedDestination
from primer_site.core.fields import GroupList
from primer_site.core.models import Job, Role, User
from primer_site.core.registry import Registry
from primer_site.core.runtime.jobs import start_job
from primer_site.core.secrecy.detection import secrets_in_setting
from primer_site.core.secrecy.masking import MASK
from primer_site.core.secrets import EncryptedField
from toolsets import registry
from toolsets.servers import cleaning, settings
from toolsets.servers.kinds import SETTING_FIELDS, URL_FIELDS, Credentials, Grant, Kind
from toolsets.servers.server import Endpoints, OAuthClient, Server, Spec

LIST_TOOLS_JOB = "list_tools"
MAX_CALL_SECONDS = 24 * 3600

# Given a toolset's id, after the commit that has it take each user's own credentials.
on_now_per_user: Registry[Callable[[str], None]] = Registry()


class WithoutSpecs(models.Manager["StoredToolset"]):
    """A spec may hold megabytes, and only a listing reads it."""

    def get_queryset(self) -> models.QuerySet["StoredToolset"]:
        return super().get_queryset().defer("spec")


class StoredToolset(MaskedDestination):
    id_prefix = "toolset"
    secret_fields = (*SETTING_FIELDS, "oauth_client_secret", "address_keys")
    address_fields = ("command", "args", *URL_FIELDS)

    kind = models.CharField(max_length=20, choices=Kind, default=Kind.STDIO)
    command = models.CharField(max_length=1000, blank=True)
    args = models.JSONField("arguments", default=list, blank=True)
    env = EncryptedField("environment", default=dict, blank=True, has_plain_settings=True)
    url = models.CharField("URL", max_length=2000, blank=True)
    headers = EncryptedField(default=dict, blank=True, has_plain_settings=True)
    spec_url = models.CharField("spec URL", max_length=2000, blank=True)
    spec = models.TextField(blank=True)
    spec_digest = models.CharField(max_length=64, blank=True, editable=False)
    base_url = models.CharField("base URL", max_length=2000, blank=True)
    # The fields of the `Endpoints` that its spec named at the last listing. Null before the first.
    spec_endpoints = EncryptedField(null=True, blank=True, editable=False, has_plain_settings=True)

    credentials = models.CharField(max_length=10, choices=Credentials, default=Credentials.SHARED)
    user_secrets = models.JSONField("what each user supplies", default=list, blank=True)
    send_identity = models.BooleanField(default=False, help_text="Each call tells the server who is asking.")
    oauth_grant = models.CharField("grant", max_length=20, choices=Grant, default=Grant.AUTHORIZATION_CODE)
    oauth_client_id = models.CharField("client ID", max_length=500, blank=True)
    oauth_client_secret = EncryptedField("client secret", null=True, blank=True)
    oauth_scopes = models.JSONField("scopes", default=list, blank=True)
    oauth_issuer = models.CharField("issuer", max_length=2000, blank=True)
    oauth_authorization_url = models.CharField("authorization URL", max_length=2000, blank=True)
    oauth_token_url = models.CharField("token URL", max_length=2000, blank=True)

    # The variables or headers that a harness filled from a secret parameter.
    secret_names = models.JSONField(default=list, blank=True, editable=False)
    timeout_seconds = models.PositiveIntegerField(
        default=120, validators=[MinValueValidator(1), MaxValueValidator(MAX_CALL_SECONDS)]
    )
    # Names of tools. They are kept here, since a listing's rows are replaced at each refresh.
    safe_to_repeat = models.JSONField(default=list, blank=True, validators=[settings.validate_texts])
    groups = GroupList(help_text="Only their members and admins can use its tools. With none ticked, everyone can.")
    trusted = models.BooleanField(
        default=False, help_text="Only your team can write what its tools return. Each tool's own mark overrules this."
    )
    # The admin who authorized it by OAuth.
    connected_by = models.CharField(max_length=150, blank=True, editable=False)

    # The listing that the last `commit` or `refresh` of this instance asked for.
    listing_job: Job

    objects = WithoutSpecs()

    class Meta(MaskedDestination.Meta):
        verbose_name = "toolset"

    @property
    def server(self) -> Server:
        real = self.real_address
        declared = [value for name, value in (self.env | self.headers).items() if name in self.secret_names]
        secret = self.oauth_client_secret or ""
        given = Endpoints(real["base_url"], real["oauth_authorization_url"], real["oauth_token_url"])
        is_machine = self.oauth_grant == Grant.CLIENT_CREDENTIALS
        return Server(
            self.id,
            real["command"],
            tuple(real["args"]),
            self.env,
            real["url"],
            self.headers,
            uses_oauth=bool(self.connected_by) or is_machine,
            uses_sse=self.kind == Kind.SSE,
            known_secrets=(*self.address_keys, *declared, secret),
            oauth=OAuthClient(self.oauth_client_id, secret, tuple(self.oauth_scopes), real["oauth_issuer"], is_machine),
            user_secrets=tuple(self.user_secrets),
            is_per_user=self.is_per_user,
            spec=Spec(real["spec_url"], self.spec_digest, given, Endpoints(**self.spec_endpoints or {}), self._spec)
            if self.kind == Kind.OPENAPI
            else None,
        )

    def _spec(self) -> str:
        return self.spec

    @property
    def address(self) -> str:
        """The URL, or the command line as a shell would take it, with a mask for each key."""
        if self.command:
            return " ".join(map(_quoted, [self.command, *self.args]))
        return self.url or self.base_url or self.spec_url or self.api_url

    @property
    def api_url(self) -> str:
        """Where an OpenAPI toolset's calls go, with no key in it."""
        return self.base_url or self.server.scrub((self.spec_endpoints or {}).get("base_url", ""))

    @property
    def is_per_user(self) -> bool:
        return self.credentials == Credentials.PER_USER

    @property
    def takes_sign_in(self) -> bool:
        """Whether a person can connect it by OAuth."""
        has_client = self.kind != Kind.OPENAPI or self.oauth_client_id
        is_for_people = self.oauth_grant == Grant.AUTHORIZATION_CODE and not self.user_secrets
        return bool(self.kind != Kind.STDIO and has_client and is_for_people)

    @property
    def status(self) -> str:
        return "listing" if not hasattr(self, "health") else "unreachable" if self.health.problem else "ok"

    @property
    def problem(self) -> str:
        return self.health.problem if hasattr(self, "health") else "The server has not listed its tools yet."

    def is_secret(self, name: str, value: str) -> bool:
        """Whether this variable or header holds a secret."""
        return name in self.secret_names or bool(secrets_in_setting(name, value))

    def clean(self) -> None:
        cleaning.clean(self)

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        stored = self.stored()
        self.connected_by, self.spec_endpoints = (stored.connected_by, stored.spec_endpoints) if stored else ("", None)
        super().commit(actor)
        for listener in on_now_per_user if stored and self.is_per_user and not stored.is_per_user else ():
            transaction.on_commit(partial(listener, self.id))
        if stored and (stored.groups, stored.credentials) != (self.groups, self.credentials):
            # They may have the session of a trigger open that they can no longer read.
            open_logins.check_again(*User.objects.exclude(role=Role.MEMBER))
        if stored and stored._signs_in_to != self._signs_in_to:
            self.connected_by = ""
            if stored.real_address != self.real_address:
                self.spec_endpoints = None
            self.save(update_fields=["connected_by", "spec_endpoints"])
            self.oauth_records.all().delete()
            self.connections.all().delete()
        if stored and stored.server != self.server:
            self._forget_health()
        self._list_tools(actor, restart=False)

    def save(self, *args: Any, **kwargs: Any) -> None:
        if "spec" in vars(self):
            self.spec_digest = hashlib.sha256(self.spec.encode()).hexdigest() if self.spec else ""
        super().save(*args, **kwargs)

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        changes = super().changes_since(before)
        if "spec" in changes:
            changes["spec"] = [f"({len(text):,} characters)" if text else None for text in changes["spec"]]
        return changes

    @property
    def _signs_in_to(self) -> list[Any]:
        """What a person agreed to when they connected. Their credentials are dropped when any of it changes."""
        return [self.real_address, self.credentials, sorted(self.user_secrets), self.oauth_grant, self.oauth_client_id]

    def _forget_health(self) -> None:
        self._meta.get_field("health").related_model.objects.filter(toolset=self).delete()  # type: ignore[union-attr]

    @transaction.atomic
    def refresh(self, actor: User | None) -> None:
        """Have a worker start the server anew, so that changed code is seen, and list its tools."""
        self._forget_health()
        self._list_tools(actor, restart=True)

    @transaction.atomic
    def set_connected(self, is_connected: bool, actor: User) -> None:
        self.connected_by = actor.username if is_connected else ""
        self.save(update_fields=["connected_by"])
        audit.record(actor, "connect" if is_connected else "disconnect", self.id_prefix, self.id)
        self.refresh(actor)

    def mark_safe_to_repeat(self, name: str, is_safe: bool, actor: User) -> None:
        others = [each for each in self.safe_to_repeat if each != name]
        self.safe_to_repeat = [*others, name] if is_safe else others
        self.commit(actor)

    def _list_tools(self, actor: User | None, *, restart: bool) -> None:
        payload = {"toolset": self.id, "restart": restart, "admin": actor and actor.pk}
        self.listing_job = start_job(LIST_TOOLS_JOB, payload, actor, self._listing_title)

    @property
    def _listing_title(self) -> str:
        return f"List the tools of {self.id}"

    def running_listing(self) -> Job | None:
        running = Job.objects.filter(kind=LIST_TOOLS_JOB, title=self._listing_title, status=Job.Status.RUNNING)
        return running.defer("payload").first()


def toolset_exists(toolset_id: str) -> bool:
    return toolset_id in registry.RESERVED_IDS | registry.ids() or StoredToolset.objects.filter(pk=toolset_id).exists()


def _quoted(argument: str) -> str:
    """A mask alone calls for no quotes."""
    stand_in = argument.replace(MASK, "x")
    return argument if shlex.quote(stand_in) == stand_in else shlex.quote(argument)
