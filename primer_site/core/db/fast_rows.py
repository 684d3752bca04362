"""The queries between a message and its first token, and within a tool round, as SQL that is written once.

The ORM takes several times as long to compile such a query as the database takes to run it. Values still pass through
their fields, so a row is the same whichever way it came. No signal is sent, and no `save()` is called.
Everything else uses the ORM.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)

OPERATORS = {"": "=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "in": "IN"}


MAX_KEPT_CURSORS = 200


class Table:
    def __init__(self, model: type[Model]) -> None:
        database, meta = connections[DEFAULT_DB_ALIAS], model._meta
        self.name = f'"{meta.db_table}"'
        self.fields: dict[str, Field] = {field.attname: field for field in meta.concrete_fields}
        self.columns = {name: f'"{field.column}"' for name, field in self.fields.items()}
        self.key: str = meta.pk.attname
        self.has_serial_key = meta.auto_field is not None
        self.select = f"SELECT {', '.join(self.columns.values())} FROM {self.name}"
        self.converters = [
            (name, convert, column)
            for name, field in self.fields.items()
            for column in [field.get_col(meta.db_table)]
            for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
        ]
        self.inserted = [name for name in self.fields if name != self.key or not self.has_serial_key]
        self.insert = (
            f"INSERT INTO {self.name} ({', '.join(self.columns[name] for name in self.inserted)}) "
            f"VALUES ({_marks(len(self.inserted))})"
        )


_table = cache(Table)


def find(model: type[M], /, **lookups: Any) -> list[M]:
    """In no particular order. Each lookup is a plain comparison of one column."""
    database, table = connections[DEFAULT_DB_ALIAS], _table(model)
    conditions, values = [], []
    for lookup, value in lookups.items():
        name, _, operator = lookup.partition("__")
        wanted = list(value) if operator == "in" else [value]
        if not wanted:
            return []
        conditions.append(f"{table.columns[name]} {OPERATORS[operator]} ({_marks(len(wanted))})")
        values += [table.fields[name].get_db_prep_value(each, database) for each in wanted]
    return _read(database, model, " AND ".join(conditions), values)


def get(model: type[M], pk: Any) -> M | None:
    return _one(model, pk, lock=False)


def lock(model: type[M], pk: Any) -> M | None:
    """Inside a transaction. On SQLite, the transaction is the lock."""
    return _one(model, pk, lock=True)


def insert(row: Model) -> None:
    _insert(row, "")


def upsert(row: Model, names: Iterable[str]) -> None:
    """If the row is there already, only these fields are written."""
    table = _table(type(row))
    changes = ", ".join(f"{table.columns[name]} = EXCLUDED.{table.columns[name]}" for name in names)
    _insert(row, f" ON CONFLICT ({table.columns[table.key]}) DO UPDATE SET {changes}")


def _insert(row: Model, on_conflict: str) -> None:
    database, table = connections[DEFAULT_DB_ALIAS], _table(type(row))
    fields = (table.fields[name] for name in table.inserted)
    values = [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
    [(row.pk,)] = _execute(database, f"{table.insert}{on_conflict} RETURNING {table.columns[table.key]}", values)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, names: Iterable[str]) -> None:
    database, table, names = connections[DEFAULT_DB_ALIAS], _table(type(row)), list(names)
    changes = ", ".join(f"{table.columns[name]} = %s" for name in names)
    values = [table.fields[name].get_db_prep_save(getattr(row, name), database) for name in (*names, table.key)]
    _execute(database, f"UPDATE {table.name} SET {changes} WHERE {table.columns[table.key]} = %s", values, reads=False)


def _one(model: type[M], pk: Any, lock: bool) -> M | None:
    database, table = connections[DEFAULT_DB_ALIAS], _table(model)
    ending = " FOR UPDATE" if lock and database.features.has_select_for_update else ""
    value = table.fields[table.key].get_db_prep_value(pk, database)
    return next(iter(_read(database, model, f"{table.columns[table.key]} = %s{ending}", [value])), None)


def _read(database: Any, model: type[M], condition: str, values: Sequence[Any]) -> list[M]:
    table, found = _table(model), []
    for record in _execute(database, f"{table.select} WHERE {condition}", values):
        row = model.__new__(model)
        row.__dict__ = attributes = dict(zip(table.fields, record, strict=True))
        for name, convert, column in table.converters:
            attributes[name] = convert(attributes[name], column, database)
        row._state = ModelState()
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        found.append(row)
    return found


def _execute(database: Any, sql: str, values: Sequence[Any], reads: bool = True) -> list[Any]:
    is_postgres = database.vendor == "postgresql"
    with database.wrap_database_errors:
        cursor, sql = _kept_cursor(database, sql) if is_postgres else (database.cursor(), sql)
        cursor.execute(sql, values)
        rows = cursor.cursor.fetchall() if reads else []
        if is_postgres:
            cursor.cursor.pgresult.clear()
        else:
            cursor.close()
        return rows


def _kept_cursor(database: Any, sql: str) -> tuple[Any, str]:
    """Django's own cursor writes the values into the text, so the server would plan each query anew.

    psycopg also works out its converters anew, unless the same cursor is given the same string object.
    """
    database.close_if_health_check_failed()
    database.ensure_connection()
    kept = vars(database.connection).setdefault("kept_cursors", {})
    if sql not in kept:
        if len(kept) == MAX_KEPT_CURSORS:
            kept.clear()
        kept[sql] = database.Database.Cursor(database.connection), sql
    cursor, sql = kept[sql]
    return database._prepare_cursor(cursor), sql


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)
