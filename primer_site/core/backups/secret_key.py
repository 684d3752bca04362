"""Checking and changing the secret key that stored secrets are encrypted under."""

from collections.abc import Iterator
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Cast

from primer_site.core.models import Job
from primer_site.core.secrets import EncryptedField, keyring


def check_key() -> None:
    for field in _encrypted_fields():
        if field.model is not Job and not all(_is_readable(stored) for _, stored in _ciphertexts(field)[:1]):
            raise ImproperlyConfigured(
                "The secret key is not the one that the stored secrets were saved with. Set PRIMER_SECRET_KEY to "
                f"that key, or put its secret.key back in {settings.PRIMER_DATA_DIR}. If the key is lost, run "
                "`primer rotate-key --forget-secrets` and enter the secrets again."
            )


@transaction.atomic
def encrypt_anew(forget_unreadable: bool = False) -> int:
    """Put every secret under the newest key. Returns how many rows had one that could not be read, and was emptied."""
    forgotten = set()
    for field in _encrypted_fields():
        for pk, stored in _ciphertexts(field).select_for_update():
            row = field.model._base_manager.filter(pk=pk)
            if _is_readable(stored):
                row.update(**{field.name: Value(keyring().rotate(stored).decode())})
            elif forget_unreadable:
                row.update(**{field.name: field.get_default()})
                forgotten.add((field.model, pk))
            elif field.model is not Job:
                raise ImproperlyConfigured(f"The {field.verbose_name} of {pk} was saved under a key that is not set.")
    return len(forgotten)


def _encrypted_fields() -> Iterator[EncryptedField]:
    for model in apps.get_models():
        yield from (field for field in model._meta.local_fields if isinstance(field, EncryptedField))


def _ciphertexts(field: EncryptedField) -> QuerySet[Any, Any]:
    rows = field.model._base_manager.filter(**{f"{field.name}__isnull": False}).order_by()
    return rows.values_list("pk", Cast(field.name, TextField()))


def _is_readable(stored: str) -> bool:
    try:
        keyring().decrypt(stored)
    except InvalidToken:
        return False
    return True
