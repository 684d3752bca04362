import json
from typing import Any

from django import forms
from django.apps import apps
from django.core.exceptions import EmptyResultSet, ValidationError
from django.db import models
from django.db.models.fields.json import JSONIContains
from django.utils.text import capfirst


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


class SearchText(models.TextField):
    """A row's words, from `search_text`. Unlike SQLite's LIKE, it ignores case in any script."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(blank=True, editable=False)
        super().__init__(*args, **kwargs)


@SearchText.register_lookup
class HoldsWord(models.Lookup):
    lookup_name = "icontains"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, values = self.process_lhs(compiler, connection)
        return _holds(column, connection), (*values, self.rhs.casefold())


def _holds(column: str, connection: Any) -> str:
    return f"{'INSTR' if connection.vendor == 'sqlite' else 'STRPOS'}({column}, %s) > 0"


class IdList(models.Field):
    """A short list of ids, stored as ",a,b,". `overlaps` can search it on either database, with no join."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("default", list)
        kwargs.setdefault("blank", True)
        super().__init__(*args, **kwargs)

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> list[str] | None:
        return None if value is None else value.split(",")[1:-1]

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else "".join(f",{each}" for each in value) + ("," if value else "")

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


@IdList.register_lookup
class Overlaps(models.Lookup):
    lookup_name = "overlaps"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.rhs:
            raise EmptyResultSet
        column, values = self.process_lhs(compiler, connection)
        holds = _holds(column, connection)
        # In batches, since SQLite limits how deep an expression may nest.
        batches = (" OR ".join([holds] * len(self.rhs[at : at + 50])) for at in range(0, len(self.rhs), 50))
        return f"(({') OR ('.join(batches)}))", tuple(value for each in self.rhs for value in (*values, f",{each},"))


def group_choices() -> list[tuple[str, str]]:
    return list(apps.get_model("groups", "Group").objects.values_list("id", "id"))


def groups_problem(ids: Any) -> str:
    if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
        return "Give a list of groups."
    unknown = set(ids).difference(group_id for group_id, _ in group_choices()) if ids else ()
    return f"There is no group {min(unknown)[:80]}." if unknown else ""


class GroupList(IdList):
    def clean(self, value: Any, model_instance: Any) -> list[str]:
        if problem := groups_problem(value or []):
            raise ValidationError(problem, "no_such_group")
        return sorted(set(value or []))

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        label = capfirst(self.verbose_name)
        options: dict[str, Any] = {
            "choices": group_choices,
            "widget": forms.CheckboxSelectMultiple({"class": "choices-inline"}),
        }
        return forms.MultipleChoiceField(required=False, label=label, help_text=self.help_text, **options)
