"""Secrets at rest: Fernet, under a key derived from the secret key."""

import base64
import json
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils.crypto import salted_hmac

from primer_site.core.secrecy import logs


@cache
def cipher(secret_key: str) -> Fernet:
    key = salted_hmac("primer.secrets", "fernet", secret=secret_key, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def keyring() -> MultiFernet:
    """It writes with the present key, and reads with the old ones too."""
    return MultiFernet(map(cipher, (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)))


class EncryptedField(models.Field):
    """Holds any JSON value, and stores it as ciphertext. It cannot be filtered on."""

    def __init__(self, *args: Any, has_plain_settings: bool = False, **kwargs: Any) -> None:
        """All of the value is kept out of the log, or with `has_plain_settings` only the secrets in it."""
        super().__init__(*args, **kwargs)
        self._hide_from_log = logs.hide_secrets_among if has_plain_settings else logs.hide

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        # So adding a column writes nothing under the secret key, which may be the wrong one.
        if value is None and self.null:
            return None
        self._hide_from_log(value)
        return keyring().encrypt(json.dumps(value).encode()).decode()

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        if value is None:
            return None
        try:
            secret = json.loads(keyring().decrypt(value))
        except InvalidToken:
            raise ImproperlyConfigured(
                "A stored secret cannot be decrypted. PRIMER_SECRET_KEY is not the key that it was saved with."
            ) from None
        self._hide_from_log(secret)
        return secret

    def value_to_string(self, obj: models.Model) -> str:
        return self.get_prep_value(self.value_from_object(obj)) or ""
