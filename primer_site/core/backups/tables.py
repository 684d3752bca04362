"""Tables as lines of JSON that either database can load. The first line names the columns."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection
from django.db.models import Field, Model, TextField
from django.db.models.functions import Cast

# They describe processes and logins, which a restore does not bring back.
LEFT_OUT = {"core_worker", "core_job", "core_submission", "providers_slot", "django_session"}
BATCH = 500


def models_in(apps: Apps) -> list[type[Model]]:
    stored = (model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy)
    return [model for model in stored if model._meta.db_table not in LEFT_OUT]


def dump(model: type[Model], path: Path) -> int:
    fields = model._meta.concrete_fields
    columns = [Cast(field.attname, TextField()) if _is_text(field) else field.attname for field in fields]
    count = 0
    with path.open("wb") as file:
        file.write(orjson.dumps([field.column for field in fields]) + b"\n")
        for row in model._base_manager.order_by().values_list(*columns).iterator(BATCH):
            file.write(orjson.dumps(row, default=_as_text) + b"\n")
            count += 1
    return count


def load(model: type[Model], path: Path) -> None:
    quote, by_column = connection.ops.quote_name, {field.column: field for field in model._meta.concrete_fields}
    with path.open("rb") as file, connection.cursor() as cursor:
        lines: Iterator[list[Any]] = map(orjson.loads, file)
        fields = [by_column[column] for column in next(lines)]
        names, marks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
        insert = f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({marks})"
        while batch := [list(map(_stored, fields, row)) for row in islice(lines, BATCH)]:
            cursor.executemany(insert, batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def _is_text(field: Field) -> bool:
    """These travel as they are stored, so a secret stays encrypted."""
    return field.get_internal_type() in ("TextField", "JSONField")


def _as_text(value: Any) -> str:
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _stored(field: Field, value: Any) -> Any:
    return value if _is_text(field) else field.get_db_prep_save(field.to_python(value), connection)
