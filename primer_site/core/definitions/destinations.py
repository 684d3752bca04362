"""Definitions that send secrets to an address. A stored secret goes only to the address that it was given for."""

from collections.abc import Collection
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError

from primer_site.core.definitions.base import Definition
from primer_site.core.secrecy.detection import URL
from primer_site.core.secrecy.masking import MASK, Address, mask_keys, unmask
from primer_site.core.secrets import EncryptedField


class Destination(Definition):
    address_fields: ClassVar[tuple[str, ...]]

    # The secret fields that this edit gave. A secret that is typed again looks just like one that was left alone.
    secrets_given: Collection[str] = ()

    class Meta(Definition.Meta):
        abstract = True

    @property
    def address_parts(self) -> Address:
        return {name: getattr(self, name) for name in self.address_fields}

    @property
    def real_address(self) -> Address:
        return self.address_parts

    def has_moved_from(self, stored: Self) -> bool:
        return self.real_address != stored.real_address

    def keeps_secret(self, field: str, stored: Self) -> bool:
        value = getattr(self, field)
        return bool(value) and value == getattr(stored, field) and field not in self.secrets_given


def give_again(secret: str) -> ValidationError:
    detail = f"The address has changed, so give {secret} again. What is stored is not sent to a new address."
    return ValidationError(detail, "secret_required")


class MaskedDestination(Destination):
    """Its address may hold keys. They are stored encrypted, and the address column holds masks in their place."""

    # What each mask stands for, in order. It is null in a row that was upgraded while the secret key was missing.
    address_keys = EncryptedField("keys in the address", null=True, blank=True, default=list)

    # Values to mask, whatever they look like.
    known_secrets: Collection[str] = ()

    class Meta(Destination.Meta):
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("update_fields"):
            self._mask_keys()
        super().save(*args, **kwargs)

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        row = super().from_db(*args, **kwargs)
        if vars(row).get("address_keys", ()) is None:
            row._mask_keys()
        return row

    @property
    def real_address(self) -> Address:
        return unmask(self.address_parts, self.address_keys or ())

    @property
    def real_url(self) -> str:
        return self.real_address["url"]

    def has_moved_from(self, stored: Self) -> bool:
        """Whether the address has changed. Replacing only a key in it does not count."""
        if self.real_address == stored.real_address:
            return False
        masked, _ = mask_keys(self.address_parts, self.known_secrets)
        is_same_form = stored.address_parts in (self.address_parts, masked)
        return not is_same_form or _hosts(self.real_address) != _hosts(stored.real_address)

    def mask_errors(self, stored: Self | None) -> dict[str, ValidationError]:
        """By field. A mask that is sent back keeps its key only while the rest of the address is the same."""
        if not (stored and stored.address_keys):
            error = ValidationError(f"There is no stored key for {MASK} to stand for. Give the key.", "secret_required")
        elif self.has_moved_from(stored):
            error = give_again(f"the key in place of {MASK}")
        else:
            return {}
        return {name: error for name, value in self.address_parts.items() if MASK in str(value)}

    def _mask_keys(self) -> None:
        masked, keys = mask_keys(self.address_parts, self.known_secrets)
        old = self.address_keys or []
        # Where only some keys were replaced, each of the rest is where it was.
        kept = iter(
            old if keys.count(None) == len(old) else [was for was, key in zip(old, keys, strict=False) if not key]
        )
        self.address_keys = [key or next(kept, MASK) for key in keys]
        for name, value in masked.items():
            setattr(self, name, value)


def _hosts(address: Address) -> list[str]:
    return [url["host"] for url in URL.finditer(str(address))]
