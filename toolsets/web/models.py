import re

from django.core.exceptions import ValidationError
from django.db import models
from yarl import URL

from primer_site.core.definitions.base import Definition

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
