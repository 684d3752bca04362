"""What the migrations share that give a model masked addresses."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import migrations, models

from primer_site.core.secrecy.masking import mask_keys, masked_changes
from primer_site.core.secrets import EncryptedField


def add_address_keys(model_name: str) -> migrations.SeparateDatabaseAndState:
    """The column starts as plain NULL. An encrypted default would be written under the secret key, even a wrong one."""
    field = EncryptedField("keys in the address", null=True, blank=True, default=list)
    return migrations.SeparateDatabaseAndState(
        database_operations=[migrations.AddField(model_name, "address_keys", models.TextField(null=True))],
        state_operations=[migrations.AddField(model_name, "address_keys", field)],
    )


def readable_rows(model: Any) -> Iterator[Any]:
    """With a wrong or lost secret key the migration must still pass, and encrypt nothing."""
    for pk in list(model.objects.values_list("pk", flat=True)):
        try:
            yield model.objects.get(pk=pk)
        except ImproperlyConfigured:
            continue


def mask_stored_addresses(model: Any, fields: tuple[str, ...]) -> dict[str, list[str]]:
    """Returns the keys of each row."""
    found, readable = {}, {row.pk for row in readable_rows(model)}
    for address in list(model.objects.values("pk", *fields)):
        pk = address.pop("pk")
        masked, keys = mask_keys(address)
        found[pk] = [key for key in keys if key]
        if pk in readable:
            model.objects.filter(pk=pk).update(**masked, address_keys=found[pk])
    return found


def mask_audit_entries(apps: Any, kind: str, fields: tuple[str, ...]) -> None:
    for entry in apps.get_model("core", "AuditEntry").objects.filter(kind=kind):
        if (changes := masked_changes(entry.changes, fields)) != entry.changes:
            entry.changes = changes
            entry.save(update_fields=["changes"])
