from typing import Any, Self

from django.db import models, transaction
from django.urls import reverse

from primer_site.core.definitions.base import Definition, lock_for_deleting
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from primer_site.core.outbound import git
from primer_site.core.secrecy.masking import masked_setting
from primer_site.core.secrets import EncryptedField
from primer_site.harnesses import sources
from primer_site.harnesses.kinds import KINDS


class Harness(Definition):
    """An installed harness. What it installed has its id in `managed_by`."""

    id_prefix = "harness"
    secret_fields = ("secrets",)

    description = models.TextField(blank=True)
    source = models.CharField(
        max_length=2_000, validators=[git.validate_source], help_text="A git URL, or a folder on the server."
    )
    ref = models.CharField(
        max_length=255,
        blank=True,
        validators=[git.validate_ref],
        help_text="A branch, a tag or a commit hash. Blank is the default branch, or a folder as it stands.",
    )
    path = models.CharField(
        "subfolder",
        max_length=1_000,
        blank=True,
        validators=[sources.validate_path],
        help_text="Where harness.yaml is, if not at the top.",
    )
    revision = models.CharField(max_length=64, blank=True, help_text="The commit that was last applied.")
    parameters = models.JSONField(default=dict, blank=True)
    secrets = EncryptedField(default=dict, blank=True)

    class Meta(Definition.Meta):
        verbose_name_plural = "harnesses"

    def get_absolute_url(self) -> str:
        return reverse("harnesses:detail", args=[self.id])

    @property
    def shown_parameters(self) -> dict[str, str]:
        """With a mask for a key that was given in a parameter which is not declared secret."""
        return {name: masked_setting(name, value) for name, value in self.parameters.items()}

    def changes_since(self, before: Self | None) -> dict[str, list[Any]]:
        changes = super().changes_since(before)
        if "parameters" in changes:
            changes["parameters"] = [before and before.shown_parameters, self.shown_parameters]
        return changes

    def definitions(self) -> list[Definition]:
        return [row for kind in KINDS for row in kind.rows.filter(managed_by=self.id)]

    def used_by(self) -> list[str]:
        rows = self.definitions()
        inside = {row.mention for row in rows}
        return list(dict.fromkeys(user for row in rows for user in row.used_by() if user not in inside))

    @transaction.atomic
    def remove(self, actor: User | None) -> None:
        """Uninstall. Raises Conflict while something outside it depends on it."""
        if self.lock(self.pk) is None:
            raise Conflict(f"The harness {self.id} has been uninstalled.")
        rows = self.definitions()
        lock_for_deleting(rows)
        inside = {row.mention for row in rows}
        super().remove(actor)
        for row in reversed(rows):
            row.changed_with = inside
            row.remove(actor)
