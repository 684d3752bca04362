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
        """The section "Use" of its README, as Markdown."""
        section = (self.folder / "README.md").read_text("utf-8").partition("\n## Use\n")[2].partition("\n## ")[0]
        # The console keeps line breaks, and the README's are only wrapping.
        return re.sub(r"(?<=\S)\n *(?=\S)(?!\d+\. )", " ", section)


RECIPES = {PREFIX + name: Recipe(name, title) for name, title in TITLES.items()}
