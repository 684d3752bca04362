"""The harnesses that come with primer. `recipe:NAME` is the source of one."""

import re
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from primer_site.core.formats.yaml_files import read_yaml

PREFIX = "recipe:"
TITLES = {
    "handbook": "Handbook assistant",
    "support": "Support agent",
    "analyst": "Spreadsheet analyst",
    "triage": "Issue triage",
}


@dataclass(frozen=True)
class Recipe:
    id: str
    title: str

    @property
    def source(self) -> str:
        return PREFIX + self.id

    @property
    def folder(self) -> Path:
        return settings.ASSETS_DIR / "examples" / "recipes" / self.id

    @property
    def description(self) -> str:
        return read_yaml((self.folder / "harness.yaml").read_bytes()).value["description"]

    @property
    def page(self) -> str:
        """Its README as Markdown, without the title, and with plain words for its links into the checkout."""
        return re.sub(
            r"\[([^]]+)\]\(\.\./[^)]+\)", r"\1", (self.folder / "README.md").read_text("utf-8").partition("\n")[2]
        )


RECIPES = {PREFIX + name: Recipe(name, title) for name, title in TITLES.items()}
