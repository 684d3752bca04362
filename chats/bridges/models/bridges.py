import re
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.urls import reverse
from yarl import URL

from agents.models import Agent
from chats.bridges import limits
from primer_site.core.definitions.destinations import MaskedDestination, give_again
from primer_site.core.models import User
from primer_site.core.secrets import EncryptedField


class Kind(models.TextChoices):
    SLACK = "slack"
    EMAIL = "email"
    WEBHOOK = "webhook"


class Event(models.TextChoices):
    INBOX_OPENED = "inbox.opened", "An approval or a question waits"
    SESSION_COMPLETED = "session.completed", "A session completes"
    SESSION_FAILED = "session.failed", "A session fails"


FIELDS_OF: dict[str, list[str]] = {
    Kind.SLACK: ["agent", "token", "secret", "channel", "url"],
    Kind.EMAIL: ["url", "username", "secret", "sender", "recipients", "events"],
    Kind.WEBHOOK: ["url", "secret", "events"],
}
REQUIRED_BY: dict[str, list[str]] = {
    Kind.SLACK: ["agent"],
    Kind.EMAIL: ["url", "sender", "events"],
    Kind.WEBHOOK: ["url", "secret", "events"],
}
CREDENTIALS = ("token", "secret")
# By kind, the field that is used at the bridge's URL, and its name. Slack's signing secret only checks what comes in.
SENT_TO_URL: dict[str, tuple[str, str]] = {
    Kind.SLACK: ("token", "the bot token"),
    Kind.EMAIL: ("secret", "the password"),
    Kind.WEBHOOK: ("secret", "the secret"),
}
SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


def events_of(kind: str) -> list[str]:
    return Event.values if "events" in FIELDS_OF[kind] else []


class BridgeQuerySet(models.QuerySet["Bridge"]):
    def listening(self) -> Self:
        """Secrets are not loaded, so that a run never waits on decrypting one, or fails at it."""
        return self.filter(enabled=True).select_related("owner").defer(*Bridge.secret_fields)


class Bridge(MaskedDestination):
    id_prefix = "bridge"
    secret_fields = (*CREDENTIALS, "address_keys")
    address_fields = ("url",)

    kind = models.CharField(max_length=10, choices=Kind)
    enabled = models.BooleanField(default=True, help_text="Switched off, it takes in and sends nothing.")
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="bridges")
    url = models.CharField("URL", max_length=2_000, blank=True)
    username = models.CharField(max_length=254, blank=True)
    token = EncryptedField(default=str, blank=True)
    secret = EncryptedField(default=str, blank=True)
    channel = models.CharField(max_length=30, blank=True)
    sender = models.EmailField(blank=True)
    recipients = models.JSONField(default=list, blank=True)
    events = models.JSONField(default=list, blank=True)
    # Whoever made it. A webhook and the fixed recipients are told only of what this user can see.
    owner = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, blank=True, related_name="+")
    # Where its maker reached the console. Links begin with it while PRIMER_PUBLIC_URL is not set.
    origin = models.CharField(max_length=300, blank=True, editable=False)

    objects = BridgeQuerySet.as_manager()

    @classmethod
    def blank(cls, kind: str, origin: str) -> Self:
        return cls(kind=kind, origin=origin, events=events_of(kind))

    def get_absolute_url(self) -> str:
        return reverse("bridges:detail", args=[self.pk])

    def link(self, path: str) -> str:
        return (settings.PRIMER_PUBLIC_URL or self.origin).rstrip("/") + path

    @property
    def lacks_credentials(self) -> bool:
        """Slack gives them only once the app is made, and the app's manifest needs the bridge's address."""
        return self.kind == Kind.SLACK and not (self.token and self.secret)

    def commit(self, actor: User | None) -> None:
        if not (self.owner and self.owner.is_active):
            self.owner = actor
        super().commit(actor)

    def clean(self) -> None:
        if self.kind not in FIELDS_OF:
            return
        if (stored := self.stored()) and stored.kind != self.kind:
            raise ValidationError({"kind": "The kind of a bridge cannot be changed."})
        errors = self.mask_errors(stored)
        for name in dict.fromkeys(name for names in FIELDS_OF.values() for name in names):
            try:
                self._check(name)
            except ValidationError as error:
                errors[name] = error
        field, secret = SENT_TO_URL[self.kind]
        if stored and self.has_moved_from(stored) and self.keeps_secret(field, stored):
            errors[field] = give_again(secret)
        if errors:
            raise ValidationError(errors)

    def _check(self, name: str) -> None:
        value = self.serializable_value(name)
        if not value:
            if name in REQUIRED_BY[self.kind]:
                raise ValidationError("This field is required.", "required")
        elif name not in FIELDS_OF[self.kind]:
            raise ValidationError(f"A bridge of the kind {self.kind} has no {name}.", "wrong_kind")
        elif name == "url":
            _check_url(value, list(SMTP_PORTS) if self.kind == Kind.EMAIL else ["https", "http"])
        elif name in CREDENTIALS and not (value.isprintable() and len(value) <= limits.MAX_SECRET_LENGTH):
            raise ValidationError(f"Enter one line of at most {limits.MAX_SECRET_LENGTH:,} characters.")
        elif name == "channel" and not re.fullmatch("[CG][A-Z0-9]+", value):
            raise ValidationError("Enter the channel's ID, such as C0123456789. It is under the channel's About tab.")
        elif name == "recipients":
            _check_recipients(value)
        elif name == "events" and not (isinstance(value, list) and all(event in Event.values for event in value)):
            raise ValidationError(f"Choose from {', '.join(Event.values)}.")


def _check_url(address: str, schemes: list[str]) -> None:
    try:
        url = URL(address)
    except ValueError as error:
        raise ValidationError(f"This is not a valid URL: {error}.") from None
    if url.scheme not in schemes or not url.host or re.search(r"\s", address):
        raise ValidationError(f"Start with {' or '.join(f'{scheme}://' for scheme in schemes)} and a host.")
    if url.user or url.password:
        raise ValidationError("Leave the login out of the URL, which is shown on pages and in the audit log.")


def _check_recipients(addresses: object) -> None:
    if not isinstance(addresses, list) or len(addresses) > limits.MAX_RECIPIENTS:
        raise ValidationError(f"Give a list of at most {limits.MAX_RECIPIENTS} addresses.")
    for address in addresses:
        try:
            validate_email(str(address))
        except ValidationError:
            raise ValidationError(f"{address} is not an email address.") from None


def bridges_of(agent: Agent) -> list[str]:
    return [f"the bridge {bridge_id}" for bridge_id in agent.bridges.values_list("id", flat=True)]
