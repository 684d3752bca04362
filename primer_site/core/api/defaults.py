"""The classes that settings give every API view."""

from typing import Any, cast

from django.conf import settings
from rest_framework import serializers
from rest_framework.exceptions import NotAcceptable, ParseError, ValidationError
from rest_framework.filters import SearchFilter
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core import access
from primer_site.core.errors import TooLarge
from primer_site.core.models import Role, User
from primer_site.core.text import MAX_SEARCH_LENGTH, parse_json


class BoundedJSONParser(BaseParser):
    media_type = "application/json"

    most_bytes: int | None = None

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = self.most_bytes or settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if len(body := stream.read(limit + 1)) > limit:
            raise TooLarge(f"A request may hold at most {limit // 2**20} MB.")
        try:
            return parse_json(body)
        except ValueError as error:
            raise ParseError(f"The body is not usable JSON: {error}.") from None


class Negotiation(DefaultContentNegotiation):
    """Never a 406: a client may accept only the file, CSV or event stream that it expects, and errors are JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except NotAcceptable:
            return renderers[0], renderers[0].media_type


class MayAccess(BasePermission):
    """A view states `read_role` and `write_role`. One that states neither is for admins.

    Any write to a row that has access rules must also be allowed as the view's `write_action`, by default a change.
    A limited token gets only to the views that say `takes_limited_tokens`.
    """

    def has_object_permission(self, request: Request, view: Any, row: Any) -> bool:
        if request.method not in SAFE_METHODS and access.has_rules(type(row)):
            access.require(cast(User, request.user), getattr(view, "write_action", access.CHANGE), row)
        return True

    def has_permission(self, request: Request, view: Any) -> bool:
        role = getattr(view, "read_role" if request.method in SAFE_METHODS else "write_role", Role.ADMIN)
        if getattr(request.user, "limit", None) and not getattr(view, "takes_limited_tokens", False):
            self.message = "This token may only run its agents, and read what it started."
            return False
        self.message = f"This needs the {role} role."
        return isinstance(request.user, User) and request.user.has_role(role)


def query_value(request: Request, name: str, field: serializers.Field, default: Any) -> Any:
    """A query parameter, or a 400 that names it."""
    if not request.query_params.get(name):
        return default
    try:
        return field.run_validation(request.query_params[name])
    except ValidationError as error:
        raise ValidationError({name: error.detail}) from None


class Search(SearchFilter):
    def get_search_terms(self, request: Request) -> list[str]:
        # Each word is a condition, and a database takes only so many.
        query_value(request, "search", serializers.CharField(max_length=MAX_SEARCH_LENGTH, allow_blank=True), "")
        return super().get_search_terms(request)


class Pages(LimitOffsetPagination):
    """Pages a queryset or a list. It reads one row more than asked, and so never counts the table."""

    default_limit = 100
    max_limit = 500

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        self.request = request
        asked = query_value(request, "limit", serializers.IntegerField(min_value=1), self.default_limit)
        limit = min(asked, self.max_limit)
        offset = query_value(request, "offset", serializers.IntegerField(min_value=0, max_value=2**31), 0)
        rows = list(queryset[offset : offset + limit + 1])
        self.limit, self.offset, self.count = limit, offset, offset + len(rows)
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = {"results": schema, "next": {"type": "string", "nullable": True, "format": "uri"}}
        return {"type": "object", "required": list(properties), "properties": properties}
