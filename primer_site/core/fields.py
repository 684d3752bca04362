import json
from typing import Any

from django import forms
from django.db import models
from django.db.models.fields.json import JSONIContains


class JSONText(models.Field):
    """JSON that comes back exactly as it went in. PostgreSQL's jsonb reorders keys and rewrites numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False)

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        kwargs.setdefault("form_class", forms.JSONField)
        return super().formfield(**kwargs)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


@models.JSONField.register_lookup
class JsonTextContains(JSONIContains):
    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        # SQLite keeps JSON as Python wrote it, so a search for "ü" must look for its escape.
        return JSONIContains(self.lhs, json.dumps(self.rhs)[1:-1]).as_sql(compiler, connection)
