"""Refusals that any layer may raise. Pages show their text, and the API answers with their status."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db import IntegrityError

logger = logging.getLogger(__name__)

# As PostgreSQL and SQLite name it.
FOREIGN_KEY_VIOLATION = {"23503", "SQLITE_CONSTRAINT_FOREIGNKEY"}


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


class Gone(Refusal):
    status = 404
    code = "not_found"


class Forbidden(Refusal):
    """Unlike PermissionDenied, a form shows it beside what was typed."""

    status = 403
    code = "permission_denied"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class BadSignature(Refusal):
    status = 401
    code = "bad_signature"


def database_code(error: BaseException | None) -> str:
    """The driver's name for its error: PostgreSQL's SQLSTATE, or SQLite's result code. Else ""."""
    return getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", None) or ""


def conflict_behind(error: Exception) -> Conflict | None:
    """References are checked at the commit, by when someone else may have deleted a row that was valid."""
    if isinstance(error, IntegrityError) and database_code(error.__cause__) in FOREIGN_KEY_VIOLATION:
        logger.warning("A reference did not hold at the commit", exc_info=error)
        return Conflict("Something linked to this was just deleted or added, so nothing was changed. Try again.")
    return None


@contextmanager
def refusing_lost_references() -> Iterator[None]:
    """Goes around the outermost transaction."""
    try:
        yield
    except IntegrityError as error:
        if conflict := conflict_behind(error):
            raise conflict from error
        raise


def words_of(error: Exception) -> str:
    return " ".join(error.messages) if isinstance(error, ValidationError) else str(error)
