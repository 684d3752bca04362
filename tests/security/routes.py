"""The rules of routes.txt, and the pages of Django admin."""

from dataclasses import dataclass
from pathlib import Path

from django.contrib import admin
from django.contrib.admin.utils import quote
from django.urls import reverse

IN = "let in"
PEOPLE = ("nobody", "member", "other member", "operator", "other operator", "admin")
# What each of PEOPLE gets. On a page, a 401 is a redirect to the login.
RULES = {
    "anyone": (IN, IN, IN, IN, IN, IN),
    "member": (401, IN, IN, IN, IN, IN),
    "operator": (401, 403, 403, IN, IN, IN),
    "admin": (401, 403, 403, 403, 403, IN),
    "own": (401, IN, 404, 404, 404, 404),
    "own-or-operator": (401, IN, 404, IN, IN, IN),
    "own-or-admin": (401, IN, 404, 404, 404, IN),
    "operators-own": (401, 403, 403, IN, 404, 404),
    "admins-own": (401, 403, 403, 404, 404, IN),
    "shared": (401, 404, 404, IN, IN, IN),
    # Of an admin's trigger, which operators see.
    "admins-shared": (401, 404, 404, 403, 403, IN),
    "signed": (401,) * 6,
    "closed": (404,) * 6,
}


@dataclass(frozen=True)
class Route:
    address: str
    read: str
    write: str

    @property
    def path(self):
        return self.address.partition("?")[0]

    @property
    def is_socket(self):
        return self.address.startswith("/ws/")

    @property
    def is_page(self):
        for_programs = ("/api/", "/v1/", "/ws/", "/mcp", "/metrics", "/healthz")
        return not self.address.startswith(for_programs) and self.write != "signed"

    def outcomes(self, method):
        """By person: the status of the refusal, or IN."""
        rule = self.read if method == "GET" else self.write
        return dict(zip(PEOPLE, RULES[rule.partition("=")[0]], strict=True))

    @property
    def error_when_read(self):
        return int(self.read.partition("=")[2] or 0)


def stated_routes(ids):
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return [Route(*line.format_map(ids).split()) for line in lines if line and not line.startswith("#")]


def admin_pages(*views):
    """The addresses of those views for each model, with its first row where a view needs one."""
    for model in admin.site._registry:
        row = model._default_manager.first()
        for view in views:
            name = f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}"
            if view in ("changelist", "add"):
                yield reverse(name)
            elif row:
                yield reverse(name, args=[quote(row.pk)])
