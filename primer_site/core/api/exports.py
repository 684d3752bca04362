"""Streaming a filtered list as CSV or JSON Lines, however long it is."""

import csv
import io
import json
from collections.abc import AsyncIterator
from typing import Any

from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from primer_site.core.api.defaults import query_value
from primer_site.core.files.downloads import download_headers
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import as_spreadsheet_text

BATCH = 500
TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}

schema = extend_schema(
    parameters=[OpenApiParameter("as", enum=list(TYPES), default="csv")],
    responses={(200, "text/csv"): str, (200, TYPES["jsonl"]): str},
    filters=True,
)


def export(view: Any, request: Request, name: str) -> StreamingHttpResponse:
    """Newest first. The view's model has an `at`."""
    form = query_value(request, "as", serializers.ChoiceField(list(TYPES)), "csv")
    rows = view.filter_queryset(view.get_queryset()).order_by("-at", "-pk")
    headers = download_headers(f"{name}.{form}", TYPES[form])
    return StreamingHttpResponse(_chunks(rows, view.get_serializer(), form), headers=headers)


async def _chunks(rows: QuerySet[Any], serializer: serializers.Serializer, form: str) -> AsyncIterator[str]:
    def next_batch(last: Any) -> tuple[str, Any]:
        later = rows.filter(Q(at__lt=last.at) | Q(pk__lt=last.pk), at__lte=last.at) if last else rows
        batch = list(later[:BATCH])
        shapes = map(serializer.to_representation, batch)
        if form == "csv":
            text = _csv([list(map(_cell, shape.values())) for shape in shapes])
        else:
            text = "".join(json.dumps(shape) + "\n" for shape in shapes)
        return text, batch[-1] if len(batch) == BATCH else None

    if form == "csv":
        yield _csv([list(serializer.fields)])
    last = None
    while True:
        text, last = await db(next_batch, last)
        yield text
        if last is None:
            return


def _cell(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ", ".join(value)
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return as_spreadsheet_text(text)


def _csv(lines: list[list[str]]) -> str:
    csv.writer(buffer := io.StringIO()).writerows(lines)
    return buffer.getvalue()
