"""The id by which a backend knows one of its own customers."""

import hashlib
import json
from typing import Any

from rest_framework import serializers

MAX_LENGTH = 200


class EndUserField(serializers.CharField):
    """Stored as "" and shown as null."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("help_text", "Your own id for the customer whom it serves. Their words are untrusted text.")
        kwargs.update(required=False, allow_null=True, allow_blank=True, max_length=MAX_LENGTH)
        super().__init__(**kwargs)

    def to_internal_value(self, data: Any) -> str:
        if not (name := super().to_internal_value(data)).isprintable():
            raise serializers.ValidationError("It cannot hold a line break or another control character.", "invalid")
        return name

    def to_representation(self, value: str) -> Any:
        return value or None


def as_end_user(value: Any) -> str:
    """For a protocol that takes any value. One that does not fit is shortened, and a digest keeps it distinct."""
    name = "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True)
    if len(name) <= MAX_LENGTH and name.isprintable():
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:32]
    return "".join(filter(str.isprintable, name[: MAX_LENGTH - len(digest) - 1])) + f"~{digest}"
