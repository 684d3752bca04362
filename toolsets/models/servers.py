"""The toolsets that are rows: MCP servers, and REST APIs that have an OpenAPI spec."""

import hashlib
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction

from primer_site.core import audit
from primer_site.core.accounts import open_logins
from primer_site.core.definitions.destinations import MaskedDestination, give_again
from primer_site.core.fields import GroupList
from primer_site.core.models import Job, Role, User
from primer_site.core.registry import Registry
from primer_site.core.runtime.jobs import start_job
from primer_site.core.secrecy.detection import secrets_in_setting
from primer_site.core.secrecy.masking import MASK
from primer_site.core.secrets import EncryptedField
from toolsets import registry
from toolsets.contract import SEPARATOR
from toolsets.servers import settings
from toolsets.servers.server import Endpoints, OAuthClient, Server, Spec

LIST_TOOLS_JOB = "list_tools"
MAX_CALL_SECONDS = 24 * 3600

# Given a toolset's id, after the commit that has it take each user's own credentials.
on_now_per_user: Registry[Callable[[str], None]] = Registry()


class Kind(models.TextChoices):
    STDIO = "mcp_stdio", "Command (stdio)"
    HTTP = "mcp_http", "URL (streamable HTTP)"
    SSE = "mcp_sse", "URL (older SSE transport)"
    OPENAPI = "openapi", "REST API (OpenAPI)"


class Credentials(models.TextChoices):
    SHARED = "shared", "One account for everyone"
    PER_USER = "per_user", "Each user's own"


class Grant(models.TextChoices):
    AUTHORIZATION_CODE = "authorization_code", "A person signs in"
    CLIENT_CREDENTIALS = "client_credentials", "Client credentials"


OAUTH_FIELDS = ("oauth_grant", "oauth_client_id", "oauth_client_secret", "oauth_scopes", "oauth_issuer")
OAUTH_ENDPOINTS = ("oauth_authorization_url", "oauth_token_url")
KIND_FIELDS = {
    Kind.STDIO: ("command", "args", "env"),
    Kind.HTTP: ("url", "headers", *OAUTH_FIELDS),
    Kind.SSE: ("url", "headers", *OAUTH_FIELDS),
    Kind.OPENAPI: ("spec_url", "spec", "base_url", "headers", *OAUTH_FIELDS, *OAUTH_ENDPOINTS),
}
# Each maps names to values, of which some are secrets.
SETTING_FIELDS = ("env", "headers")
URL_FIELDS = ("url", "spec_url", "base_url", "oauth_issuer", *OAUTH_ENDPOINTS)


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
        stored = self.stored()
        errors: dict[str, Any] = {}
        # Read first, since cleaning fills in the values that are kept.
        kept = {field: self._kept_secrets(field, stored) for field in SETTING_FIELDS} if stored else {}
        keeps_client_secret = stored and self.keeps_secret("oauth_client_secret", stored)
        if stored is None and self.id and (problem := _id_problem(self.id)):
            errors["id"] = problem
        self.safe_to_repeat = self.safe_to_repeat or []
        cleaners: dict[str, Callable[[Any], Any]] = {
            "command": _clean_command,
            "args": settings.clean_args,
            "env": lambda env: settings.clean_env(env, stored.env if stored else {}),
            **{name: partial(self._clean_url, name) for name in URL_FIELDS},
            "spec": settings.clean_spec,
            "oauth_grant": str,
            "oauth_client_id": settings.clean_client_value,
            "oauth_client_secret": lambda secret: settings.clean_client_value(secret or "") or None,
            "oauth_scopes": settings.clean_scopes,
            "headers": lambda headers: settings.clean_headers(headers, stored.headers if stored else {}),
        }
        for name, clean in cleaners.items() if self.kind in KIND_FIELDS else ():
            empty = self._meta.get_field(name).get_default()  # type: ignore[union-attr]
            value = getattr(self, name) or empty
            try:
                if name in KIND_FIELDS[Kind(self.kind)]:
                    setattr(self, name, clean(value))
                elif value != empty and not (stored and stored.kind != self.kind):
                    errors[name] = f"A toolset of kind {self.kind} has no {name}."
                else:
                    setattr(self, name, empty)
            except ValidationError as error:
                errors[name] = error
        if stored and not errors.keys() & self.address_fields and self.has_moved_from(stored):
            errors |= {
                field: give_again(", ".join(names)) for field, names in kept.items() if getattr(self, field) and names
            }
            if keeps_client_secret and self.oauth_client_secret:
                errors["oauth_client_secret"] = give_again("the client secret")
        if errors := self.mask_errors(stored) | (errors or self._mismatches()):
            raise ValidationError(errors)

    def _clean_url(self, name: str, url: str) -> str:
        setattr(self, name, url.strip())
        if url.strip() or name == "url":
            settings.clean_url(self.real_address[name], "mcp" if name == "url" else "")
        return url.strip()

    def _mismatches(self) -> dict[str, Any]:
        """By field, where two that are each valid do not go together."""
        try:
            self.user_secrets = settings.clean_user_secrets(self.user_secrets or [], self.kind == Kind.STDIO)
        except ValidationError as error:
            return {"user_secrets": error}
        is_machine = self.oauth_grant == Grant.CLIENT_CREDENTIALS
        if self.kind == Kind.OPENAPI and bool(self.spec) == bool(self.spec_url):
            return {"spec": "Give the spec or its URL, and not both." if self.spec else "Give the spec, or its URL."}
        if self.user_secrets and not self.is_per_user:
            return {"user_secrets": "Users supply these only where the credentials are per_user."}
        if self.is_per_user and is_machine:
            return {"oauth_grant": "Client credentials are one account, so they cannot be each user's own."}
        if self.is_per_user and not (self.user_secrets or self.takes_sign_in):
            otherwise = ", or give an OAuth client ID" if self.kind == Kind.OPENAPI else ""
            return {"user_secrets": f"Name the headers or variables that each user supplies{otherwise}."}
        if (is_machine or self.oauth_client_secret) and not self.oauth_client_id:
            return {"oauth_client_id": "Give the client's ID."}
        if is_machine and not self.oauth_client_secret:
            return {"oauth_client_secret": "Give the client's secret."}
        return {}

    def _kept_secrets(self, field: str, stored: Self) -> list[str]:
        """The names of the stored secrets that this edit leaves as they are."""
        entries = getattr(self, field)
        return [
            name
            for name, value in getattr(stored, field).items()
            if isinstance(entries, dict) and name in entries and stored.is_secret(name, value)
            if entries[name] is None or (entries[name] == value and field not in self.secrets_given)
        ]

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
            self.connected_by, self.spec_endpoints = "", None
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


def _id_problem(toolset_id: str) -> str:
    if toolset_id in (registry.RESERVED_IDS | registry.ids()) - registry.OPEN_IDS:
        return f"The id {toolset_id} belongs to a toolset that is built in."
    return "A toolset's id holds no __ and does not end in _." if SEPARATOR in f"{toolset_id}_" else ""


def _quoted(argument: str) -> str:
    """A mask alone calls for no quotes."""
    stand_in = argument.replace(MASK, "x")
    return argument if shlex.quote(stand_in) == stand_in else shlex.quote(argument)


def _clean_command(command: str) -> str:
    if not command.strip():
        raise ValidationError("Give the program that runs the server, such as npx.")
    return command.strip()
