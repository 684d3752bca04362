import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models as orm
from django.utils import timezone

from agents.providers.endpoint import DEFAULT_STALL_SECONDS, Endpoint
from agents.providers.events import ModelError
from agents.providers.kinds import KINDS, OPENAI_COMPATIBLE, Kind
from agents.providers.known_models import sees_images
from agents.providers.validation import (
    MAX_MODEL_NAME_LENGTH,
    clean_api_key,
    clean_base_url,
    clean_extra_body,
    clean_models,
)
from primer_site.core.definitions.destinations import Destination, give_again
from primer_site.core.fields import JSONText
from primer_site.core.secrets import EncryptedField
from toolsets.servers.settings import clean_headers

MAX_CONCURRENCY = 10_000
MAX_STALL_SECONDS = 3_600
DOWNLOAD_ABANDONED_AFTER = timedelta(seconds=15)


def kind_choices() -> dict[str, str]:
    return {name: kind.label for name, kind in KINDS.items()}


class Provider(Destination):
    id_prefix = "provider"
    secret_fields = ("api_key", "headers")
    address_fields = ("kind", "base_url")

    kind = orm.CharField(max_length=32, choices=kind_choices)
    base_url = orm.CharField("base URL", max_length=2_000, blank=True)
    api_key = EncryptedField("API key", blank=True, default="")
    models = orm.JSONField(default=list, blank=True)
    max_concurrency = orm.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_CONCURRENCY)],
        help_text="The most requests at once, across all workers. Further ones wait. Blank means no limit.",
    )
    stall_seconds = orm.PositiveIntegerField(
        "stall limit",
        default=DEFAULT_STALL_SECONDS,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_STALL_SECONDS)],
        help_text="Seconds of silence after which an answer is tried again. Its first output gets five times as long.",
    )

    headers = EncryptedField(null=True, blank=True, default=dict, has_plain_settings=True)
    extra_body = JSONText(
        default=dict, blank=True, help_text="A JSON object that is merged into each request. Operators can read it."
    )
    protocol = orm.CharField(
        max_length=10,
        blank=True,
        choices={"chat": "Chat Completions", "responses": "Responses"},
        help_text="Left blank, it is Responses at OpenAI itself, and wherever a model refuses the other.",
    )
    api_version = orm.CharField(
        "API version",
        max_length=40,
        blank=True,
        help_text="Such as 2025-04-01-preview. Left blank, Azure's v1 API is used.",
    )
    uses_cloud_identity = orm.BooleanField(
        "sign in as the worker",
        default=False,
        help_text="With its IAM role, its Entra managed identity or its Google service account. No key is needed then.",
    )

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        row = super().from_db(*args, **kwargs)
        if vars(row).get("headers", {}) is None:
            row.headers = {}
        return row

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def address(self) -> str:
        """The base URL in use. People often paste it with a last slash, or with the route on the end."""
        url = (self.base_url or self.traits.default_url).rstrip("/").removesuffix("/chat/completions")
        url = url.removesuffix("/responses").removesuffix("/v1/messages")
        if self.kind == "azure":
            return re.sub(r"/openai(/v1|/deployments/[^/]+)?$", "", url)
        return url.removesuffix("/v1") if self.kind in ("anthropic", "ollama") else url

    @property
    def model_names(self) -> list[str]:
        return [model["name"] for model in self.models]

    @property
    def temperature_range(self) -> tuple[float, float]:
        return 0.0, self.traits.max_temperature

    def tool_count_problem(self, count: int) -> str:
        most = self.traits.max_tools
        return (
            f"{self.traits.label} takes at most {most} tools, and {count:,} are ticked."
            if most and count > most
            else ""
        )

    def context_window(self, model: str) -> int | None:
        return next((listed["context_window"] for listed in self.models if listed["name"] == model), None)

    def endpoint(self, model: str) -> Endpoint:
        """Raises ModelError if the model is not listed."""
        window = self.context_window(model)
        if window is None:
            raise ModelError("model_missing", f"Provider {self.id} does not list the model {model}.")
        return self.endpoint_for(model, window)

    def endpoint_for(self, model: str, window: int) -> Endpoint:
        return Endpoint(
            self.id,
            self.traits,
            model,
            window,
            self.address,
            self.api_key,
            self.max_concurrency,
            self.stall_seconds,
            self._stated_vision(model),
            self.headers or {},
            self.extra_body,
            self.protocol,
            self.api_version,
            self.uses_cloud_identity,
            str(self.updated_at),
        )

    def sees_images(self, model: str) -> bool:
        return sees_images(self.kind, model, self._stated_vision(model))

    def _stated_vision(self, model: str) -> bool | None:
        return next((listed.get("vision") for listed in self.models if listed["name"] == model), None)

    def clean(self) -> None:
        kind, stored = KINDS.get(self.kind, KINDS[OPENAI_COMPATIBLE]), self.stored()
        kept_headers = stored.headers or {} if stored else {}
        # A null stands for the stored value.
        keeps_a_header = isinstance(self.headers, dict) and None in self.headers.values()
        # The form hides these for the other kinds, so what they still hold is not meant.
        self.protocol, self.api_version = (
            self.protocol if kind.has_responses else "",
            self.api_version if kind.name == "azure" else "",
        )
        self.uses_cloud_identity &= kind.has_cloud_identity
        rules: dict[str, Callable[[], Any]] = {
            "api_key": lambda: clean_api_key(self.api_key or "", kind),
            "headers": lambda: clean_headers(self.headers or {}, kept_headers),
            "extra_body": lambda: clean_extra_body({} if self.extra_body is None else self.extra_body),
            "models": lambda: clean_models(self.models, kind),
        }
        if self.kind in KINDS:
            rules["base_url"] = lambda: clean_base_url(self.base_url or "", kind)
        errors = {}
        for field, rule in rules.items():
            try:
                setattr(self, field, rule())
            except ValidationError as error:
                errors[field] = error
        if stored and self.kind in KINDS and "base_url" not in errors and stored.address != self.address:
            if self.keeps_secret("api_key", stored):
                errors["api_key"] = give_again("the key")
            if keeps_a_header or self.keeps_secret("headers", stored):
                errors["headers"] = give_again("the headers")
        if kind.name == "vertex" and self.uses_cloud_identity and "/projects/" not in self.base_url:
            example = "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global"
            errors.setdefault("base_url", ValidationError(f"Name the project, as in {example}.", "required"))
        if errors:
            raise ValidationError(errors)


class Slot(orm.Model):
    """One request in flight to a provider that has a limit. The constraint is what keeps to the limit."""

    id = orm.CharField(primary_key=True, max_length=32)
    provider = orm.CharField(max_length=63)
    number = orm.PositiveIntegerField()
    worker = orm.CharField(max_length=100)
    taken_at = orm.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [orm.UniqueConstraint(fields=["provider", "number"], name="one_request_per_slot")]

    def __str__(self) -> str:
        return f"{self.provider} #{self.number}"


class Download(orm.Model):
    """How far a worker has come in fetching and loading a local model, for the provider's page."""

    model = orm.CharField(primary_key=True, max_length=MAX_MODEL_NAME_LENGTH)
    done_bytes = orm.PositiveBigIntegerField(default=0)
    total_bytes = orm.PositiveBigIntegerField(default=0)
    finished = orm.BooleanField(default=False)
    error = orm.TextField(blank=True)
    updated_at = orm.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.model

    @property
    def under_way(self) -> bool:
        """Also false when the worker that was downloading has died."""
        return not (self.finished or self.error) and timezone.now() - self.updated_at < DOWNLOAD_ABANDONED_AFTER

    @property
    def amount(self) -> str:
        return f"{self.done_bytes / 1e6:,.0f} of {self.total_bytes / 1e6:,.0f} MB"
