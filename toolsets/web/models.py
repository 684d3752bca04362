import re

from django.core.exceptions import ValidationError
from django.db import models
from yarl import URL

from primer_site.core.definitions.base import Definition
from primer_site.core.definitions.destinations import Destination, give_again
from primer_site.core.secrets import EncryptedField

BRAVE_URL = "https://api.search.brave.com"
MAX_KEY_LENGTH = 1_000

HOST_RULE = "Enter a host name or IP address, with or without a port, such as wiki.internal or 10.0.0.5:8080."


def host_of(url: URL) -> str:
    """One spelling for each host: lower case, ASCII, no final dot, and IPv6 in brackets."""
    return (url.host_subcomponent or "").rstrip(".")


class AllowedHost(Definition):
    """A host that web__fetch may reach although its address is not public."""

    id_prefix = "host"

    host = models.CharField(
        max_length=260,
        unique=True,
        help_text="As in a URL, such as wiki.internal or 10.0.0.5:8080. Without a port, every port is allowed.",
    )
    description = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["host"]

    def __str__(self) -> str:
        return self.host

    def clean(self) -> None:
        if not self.host:
            return
        try:
            url = URL(f"//{self.host.strip()}")
        except ValueError:
            raise ValidationError({"host": HOST_RULE}) from None
        if re.search("[/?#@]", self.host) or not re.fullmatch(r"[\w-]+(\.[\w-]+)*|\[[0-9a-f:.]+\]", host_of(url)):
            raise ValidationError({"host": HOST_RULE})
        self.host = host_of(url) + ("" if url.explicit_port is None else f":{url.explicit_port}")


def is_allowed(url: URL) -> bool:
    return AllowedHost.objects.filter(host__in=[host_of(url), f"{host_of(url)}:{url.port}"]).exists()


class SearchService(Destination):
    """Where web__search sends its queries. There is one at most."""

    class Kind(models.TextChoices):
        SEARXNG = "searxng", "SearXNG"
        BRAVE = "brave", "Brave Search"

    id_prefix = "search_service"
    secret_fields = ("api_key",)
    address_fields = ("kind", "url")

    kind = models.CharField("service", max_length=10, choices=Kind, default=Kind.SEARXNG)
    url = models.CharField(
        "address",
        max_length=2_000,
        blank=True,
        help_text="Your SearXNG server, such as http://searxng.internal:8080. For Brave, leave it blank.",
    )
    api_key = EncryptedField(
        "API key",
        default=str,
        blank=True,
        help_text="Brave needs one. For SearXNG behind a login, give a bearer token or user:password.",
    )

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def address(self) -> str:
        return self.url or (BRAVE_URL if self.kind == self.Kind.BRAVE else "")

    def clean(self) -> None:
        if other := SearchService.objects.exclude(pk=self.pk).first():
            raise ValidationError(f"Web search is set up already, as {other.id}. Edit or delete that one.", "only_one")
        self.url, self.api_key = (self.url or "").strip(), (self.api_key or "").strip()
        problems = {"url": _address_problem(self.address), "api_key": self._key_problem()}
        errors = {name: ValidationError(text, "unusable") for name, text in problems.items() if text}
        stored = self.stored()
        if stored and self.keeps_secret("api_key", stored) and stored.address != self.address:
            errors["api_key"] = give_again("the key")
        if errors:
            raise ValidationError(errors)

    def _key_problem(self) -> str:
        if self.kind == self.Kind.BRAVE and not self.api_key:
            return "Brave Search needs an API key."
        is_usable = self.api_key.isascii() and self.api_key.isprintable() and len(self.api_key) <= MAX_KEY_LENGTH
        return "" if is_usable else f"A key is one line of at most {MAX_KEY_LENGTH:,} ASCII characters."


def _address_problem(address: str) -> str:
    advice = "Give the server's http or https address, such as http://searxng.internal:8080."
    try:
        url = URL(address)
    except ValueError:
        return advice
    if url.scheme not in ("http", "https") or not url.raw_host or " " in address or not address.isprintable():
        return advice
    if "@" in url.raw_authority or "?" in address or "#" in address:
        return "The address may hold no user, password or query. Put a secret in the API key, which is encrypted."
    return ""
