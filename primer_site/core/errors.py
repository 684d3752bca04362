"""Refusals that any layer may raise. Pages show their text, and the API answers with their status."""

from django.core.exceptions import ValidationError


class Refusal(Exception):
    status: int
    code: str

    def __init__(self, detail: str, code: str = "") -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code


class Conflict(Refusal):
    """The request is well formed, and the present state forbids it."""

    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class BadSignature(Refusal):
    status = 401
    code = "bad_signature"


def words_of(error: Exception) -> str:
    return " ".join(error.messages) if isinstance(error, ValidationError) else str(error)
