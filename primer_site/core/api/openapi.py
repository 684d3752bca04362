"""The token, the errors and the ids in the OpenAPI schema.

drf-standardized-errors would list each serializer's codes as the only ones, and most of ours come from the models.
"""

from typing import Any

from drf_spectacular import openapi
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS

from primer_site.core.api import idempotency

ERRORS = {
    "400": "Bad input.",
    "401": "The login or the signature is missing or wrong.",
    "403": "The role does not allow it.",
    "404": "There is no such row, or it is another user's.",
    "503": "The database cannot be reached.",
}
ERRORS_OF_WRITES = {
    "409": "It conflicts with the present state.",
    "413": "It is past a limit of size.",
    "415": "The body has the wrong content type.",
}


class TokenScheme(KnoxTokenScheme):
    target_class = "primer_site.core.accounts.tokens.TokenAuthentication"
    name = "apiToken"


class ErrorDetailSerializer(serializers.Serializer):
    code = serializers.CharField()
    detail = serializers.CharField()
    attr = serializers.CharField(allow_null=True, help_text="The field that it is about.")


class ErrorSerializer(serializers.Serializer):
    type = serializers.ChoiceField(["validation_error", "client_error", "server_error"])
    errors = ErrorDetailSerializer(many=True)  # type: ignore[assignment]


class AutoSchema(openapi.AutoSchema):
    """A view names any further ones in `more_errors`. One whose errors have another shape gives a "default"."""

    def get_override_parameters(self) -> list[Any]:
        if not idempotency.takes_key(self.view, self.method, self.path):
            return super().get_override_parameters()
        text = {"type": "string", "maxLength": idempotency.MAX_KEY_LENGTH}
        about = "For a day, a repeat gets the first answer and does nothing. With another body it is a 409."
        return [
            *super().get_override_parameters(),
            OpenApiParameter(idempotency.HEADER, text, "header", description=about),
        ]

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        if "default" in (bodies := super()._get_response_bodies(direction)):
            return bodies
        errors = ERRORS | ({} if self.method in SAFE_METHODS else ERRORS_OF_WRITES)
        # Not get_extra_actions, which reads `schema` off the class and so unbinds it from the view.
        has_named_routes = any(getattr(each, "detail", None) is False for each in vars(type(self.view)).values())
        if has_named_routes and self.path.endswith("}/"):
            errors |= {"405": "The id is the name of another route under this collection."}
        return bodies | {
            status: self._get_response_for_code(OpenApiResponse(ErrorSerializer, text), status, ["application/json"])
            for status, text in sorted((errors | getattr(self.view, "more_errors", {})).items())
        }


def name_ids(result: dict[str, Any], **hook_arguments: Any) -> dict[str, Any]:
    """The primary key of a chat, a session or a replay is its transcript, which clients know only as its id."""
    result["paths"] = {path.replace("{transcript}", "{id}"): methods for path, methods in result["paths"].items()}
    for operation in (operation for methods in result["paths"].values() for operation in methods.values()):
        for parameter in operation.get("parameters", ()):
            if (parameter["in"], parameter["name"]) == ("path", "transcript"):
                parameter["name"] = "id"
    return result
