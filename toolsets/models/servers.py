"""MCP toolsets, and what was last seen of their servers."""

import json
import shlex
from collections.abc import Callable
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models, transaction

from primer_site.core import audit
from primer_site.core.accounts import open_logins
from primer_site.core.definitions.destinations import MaskedDestination, give_again
from primer_site.core.fields import GroupList
from primer_site.core.models import Job, Role, User
from primer_site.core.runtime.jobs import start_job
from primer_site.core.secrecy.detection import secrets_in_setting
from primer_site.core.secrecy.masking import MASK
from primer_site.core.secrets import EncryptedField
from toolsets import registry
from toolsets.contract import SEPARATOR, Tool
from toolsets.mcp import settings
from toolsets.mcp.server import MAX_NAME_LENGTH, Server

LIST_TOOLS_JOB = "list_tools"
MAX_CALL_SECONDS = 24 * 3600


class Kind(models.TextChoices):
    STDIO = "mcp_stdio", "Command (stdio)"
    HTTP = "mcp_http", "URL (streamable HTTP)"
    SSE = "mcp_sse", "URL (older SSE transport)"


KIND_FIELDS = {Kind.STDIO: ("command", "args", "env"), Kind.HTTP: ("url", "headers"), Kind.SSE: ("url", "headers")}
# Each maps names to values, of which some are secrets.
SETTING_FIELDS = ("env", "headers")


class StoredToolset(MaskedDestination):
    id_prefix = "toolset"
    secret_fields = (*SETTING_FIELDS, "address_keys")
    address_fields = ("command", "args", "url")

    kind = models.CharField(max_length=20, choices=Kind, default=Kind.STDIO)
    command = models.CharField(max_length=1000, blank=True)
    args = models.JSONField("arguments", default=list, blank=True)
    env = EncryptedField("environment", default=dict, blank=True, has_plain_settings=True)
    url = models.CharField("URL", max_length=2000, blank=True)
    headers = EncryptedField(default=dict, blank=True, has_plain_settings=True)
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

    class Meta(MaskedDestination.Meta):
        verbose_name = "toolset"

    @property
    def server(self) -> Server:
        real = self.real_address
        declared = [value for name, value in (self.env | self.headers).items() if name in self.secret_names]
        return Server(
            self.id,
            real["command"],
            tuple(real["args"]),
            self.env,
            real["url"],
            self.headers,
            uses_oauth=bool(self.connected_by),
            uses_sse=self.kind == Kind.SSE,
            known_secrets=(*self.address_keys, *declared),
        )

    @property
    def address(self) -> str:
        """The URL, or the command line as a shell would take it, with a mask for each key."""
        return " ".join(map(_quoted, [self.command, *self.args])) if self.command else self.url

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
        if stored is None and self.id and (problem := _id_problem(self.id)):
            errors["id"] = problem
        self.safe_to_repeat = self.safe_to_repeat or []
        cleaners: dict[str, Callable[[Any], Any]] = {
            "command": _clean_command,
            "args": settings.clean_args,
            "env": lambda env: settings.clean_env(env, stored.env if stored else {}),
            "url": self._clean_url,
            "headers": lambda headers: settings.clean_headers(headers, stored.headers if stored else {}),
        }
        for name, clean in cleaners.items() if self.kind in KIND_FIELDS else ():
            empty = self._meta.get_field(name).get_default()  # type: ignore[union-attr]
            value = getattr(self, name) or empty
            try:
                if name in KIND_FIELDS[Kind(self.kind)]:
                    setattr(self, name, clean(value))
                elif value and not (stored and stored.kind != self.kind):
                    errors[name] = f"A toolset of kind {self.kind} has no {name}."
                else:
                    setattr(self, name, empty)
            except ValidationError as error:
                errors[name] = error
        if stored and not errors.keys() & self.address_fields and self.has_moved_from(stored):
            errors |= {
                field: give_again(", ".join(names)) for field, names in kept.items() if getattr(self, field) and names
            }
        if errors := self.mask_errors(stored) | errors:
            raise ValidationError(errors)

    def _clean_url(self, url: str) -> str:
        self.url = url.strip()
        settings.clean_url(self.real_url)
        return self.url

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
        self.connected_by = stored.connected_by if stored else ""
        super().commit(actor)
        if stored and stored.groups != self.groups:
            # They may have the session of a trigger open that they can no longer read.
            open_logins.check_again(*User.objects.filter(role=Role.OPERATOR))
        if stored and stored.real_url != self.real_url:
            self.connected_by = ""
            self.save(update_fields=["connected_by"])
            self.oauth_records.all().delete()
        if stored and stored.server != self.server:
            Health.objects.filter(toolset=self).delete()
        self._list_tools(actor, restart=False)

    @transaction.atomic
    def refresh(self, actor: User | None) -> None:
        """Have a worker start the server anew, so that changed code is seen, and list its tools."""
        Health.objects.filter(toolset=self).delete()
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
        self.listing_job = start_job(
            LIST_TOOLS_JOB, {"toolset": self.id, "restart": restart}, actor, f"List the tools of {self.id}"
        )


def toolset_exists(toolset_id: str) -> bool:
    return toolset_id in registry.RESERVED_IDS | registry.ids() or StoredToolset.objects.filter(pk=toolset_id).exists()


def listed_schema(tool_id: str) -> dict[str, Any] | None:
    """None unless the tool is listed."""
    if found := registry.find(tool_id):
        return found.input_schema
    listed = StoredTool.objects.filter(pk=tool_id).values_list("schema_json", flat=True).first()
    return None if listed is None else json.loads(listed)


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


class Health(models.Model):
    """What a worker last saw of a toolset's server."""

    toolset = models.OneToOneField(StoredToolset, models.CASCADE, primary_key=True, related_name="health")
    checked_at = models.DateTimeField()
    problem = models.TextField(blank=True)
    stderr = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "health"

    def __str__(self) -> str:
        return self.toolset_id


class OAuthRecord(models.Model):
    """What the MCP SDK keeps under one key: tokens, a client's registration, or an authorization under way."""

    toolset = models.ForeignKey(StoredToolset, models.CASCADE, related_name="oauth_records", db_index=False)
    key = models.CharField(max_length=128)
    kind = models.CharField(max_length=40)
    value = EncryptedField(editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "OAuth record"
        constraints = [models.UniqueConstraint(fields=["toolset", "key"], name="one_oauth_record_per_key")]

    def __str__(self) -> str:
        return f"{self.kind} of {self.toolset_id}"


class StoredTool(models.Model):
    """One entry of a server's last listing."""

    id = models.CharField(primary_key=True, max_length=63 + len(SEPARATOR) + MAX_NAME_LENGTH)
    toolset = models.ForeignKey(StoredToolset, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    description = models.TextField(blank=True)
    # Text, since PostgreSQL's jsonb would reorder the properties, and a model writes arguments in their order.
    schema_json = models.TextField("input schema")
    fingerprint = models.CharField(max_length=32)
    problem = models.TextField(blank=True, help_text="Why the tool is not offered to agents.")
    # From the server's hints or the tool's name. Once either is true, no later listing makes it false.
    acts = models.BooleanField(null=True)
    destroys = models.BooleanField(default=False)

    class Meta:
        verbose_name = "listed tool"

    def __str__(self) -> str:
        return self.id

    def as_tool(self, safe_names: list[str], trusted: bool) -> Tool:
        texts = self.toolset_id, self.name, self.description, json.loads(self.schema_json)
        marks: dict[str, Any] = {"trusted": trusted, "acts": self.acts, "destroys": self.destroys}
        return Tool(*texts, self.name in safe_names, fingerprint=self.fingerprint, **marks)


class PinnedText(models.Model):
    """What a tool said of itself when it was pinned. Agents name it by its fingerprint, and it never changes."""

    fingerprint = models.CharField(primary_key=True, max_length=32)
    description = models.TextField(blank=True)
    schema_json = models.TextField("input schema")

    def __str__(self) -> str:
        return self.fingerprint
