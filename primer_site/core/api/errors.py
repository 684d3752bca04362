"""The API's one shape of error."""

from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, RequestDataTooBig, ValidationError
from django.db import InterfaceError, OperationalError
from django.http import JsonResponse
from drf_standardized_errors.formatter import flatten_errors
from drf_standardized_errors.handler import ExceptionHandler
from rest_framework import exceptions
from rest_framework.fields import get_error_detail

from primer_site.core.errors import Refusal, TooLarge, conflict_behind
from primer_site.core.files import disk_space

DATABASE_AWAY = 503, "database_unavailable", "The database cannot be reached. Try again shortly."


def outage_behind(error: BaseException | None) -> tuple[int, str, str] | None:
    """The status, code and words for a failure of the disk or the database."""
    if full := disk_space.refusal_behind(error):
        return full.status, full.code, full.detail
    return DATABASE_AWAY if isinstance(error, OperationalError | InterfaceError) else None


def error_response(status: int, code: str, detail: str) -> JsonResponse:
    """For refusals made outside a DRF view."""
    kind = "client_error" if status < 500 else "server_error"
    return JsonResponse({"type": kind, "errors": [{"code": code, "detail": detail, "attr": None}]}, status=status)


def with_status(status: int, code: str, detail: str) -> exceptions.APIException:
    error = exceptions.APIException(detail, code)
    error.status_code = status
    return error


class Handler(ExceptionHandler):
    def convert_known_exceptions(self, exc: Exception) -> Exception:
        exc = conflict_behind(exc) or exc
        if isinstance(exc, RequestDataTooBig):
            exc = TooLarge("The request is too large.")
        if isinstance(exc, Refusal):
            return with_status(exc.status, exc.code, exc.detail)
        if isinstance(exc, PermissionDenied):
            return exceptions.PermissionDenied(str(exc) or None)
        if outage := outage_behind(exc):
            return with_status(*outage)
        if isinstance(exc, ValidationError):
            detail = get_error_detail(exc)
            if isinstance(detail, dict) and NON_FIELD_ERRORS in detail:
                detail["non_field_errors"] = detail.pop(NON_FIELD_ERRORS)
            exc = exceptions.ValidationError(detail)
        if isinstance(exc, exceptions.ValidationError) and _names_a_size_limit(exc):
            exc.status_code = TooLarge.status
        return super().convert_known_exceptions(exc)


def _names_a_size_limit(error: exceptions.ValidationError) -> bool:
    return any(cause.code == TooLarge.code for cause in flatten_errors(error.detail))
