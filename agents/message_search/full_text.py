"""The database's own index on the word lists: FTS5 on SQLite, and GIN on PostgreSQL.

It is made from the rows and is no model, so neither a migration nor a backup holds it.
"""

from collections.abc import Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from agents.message_search.models import WordList
from agents.message_search.words import Term

TABLE = WordList._meta.db_table
INDEX = "message_search_index"


def _scoped_words(row: str) -> str:
    return f"replace({row}words, ' ', ' ' || {row}scope)"


_VECTOR = f"array_to_tsvector(string_to_array(ltrim({_scoped_words('')}), ' '))"
# Each search reads all of the pending list, so it is kept short.
_ON_POSTGRESQL = [
    f"CREATE INDEX IF NOT EXISTS {INDEX} ON {TABLE} USING gin (({_VECTOR})) WITH (gin_pending_list_limit = 256)"
]

_ADD = f"INSERT INTO {INDEX} (rowid, words) VALUES (new.id, {_scoped_words('new.')});"
_REMOVE = f"INSERT INTO {INDEX} ({INDEX}, rowid, words) VALUES ('delete', old.id, {_scoped_words('old.')});"
_ON_SQLITE = [
    f"DROP TABLE IF EXISTS {INDEX}",
    f"CREATE VIRTUAL TABLE {INDEX} USING fts5(words, content='', detail=none, columnsize=0, tokenize=ascii)",
    f"INSERT INTO {INDEX} (rowid, words) SELECT id, {_scoped_words('')} FROM {TABLE}",
    f"CREATE TRIGGER {INDEX}_insert AFTER INSERT ON {TABLE} BEGIN {_ADD} END",
    f"CREATE TRIGGER {INDEX}_update AFTER UPDATE ON {TABLE} BEGIN {_REMOVE} {_ADD} END",
    f"CREATE TRIGGER {INDEX}_delete AFTER DELETE ON {TABLE} BEGIN {_REMOVE} END",
]


def install(**signal: Any) -> None:
    """After each migration and restore, either of which may have made the table anew."""
    if TABLE not in connection.introspection.table_names():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT 1 FROM sqlite_master WHERE name = %s", [f"{INDEX}_insert"])
            statements = [] if cursor.fetchone() else _ON_SQLITE
        else:
            statements = _ON_POSTGRESQL
        for statement in statements:
            cursor.execute(statement)


def having_all(scope: str, terms: Sequence[Term]) -> list[tuple[Any, str]]:
    """The time and the id of each conversation that has every term. A term has no character that needs escaping."""
    rows = WordList.objects.values_list("active_at", "transcript")
    if connection.vendor == "sqlite":
        query = " ".join(f'"{scope}{term.text}"{"*" * term.is_prefix}' for term in terms)
        return list(rows.filter(id__in=RawSQL(f"SELECT rowid FROM {INDEX} WHERE {INDEX} MATCH %s", [query])))
    query = " & ".join(f"'{scope}{term.text}'{':*' * term.is_prefix}" for term in terms)
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner takes the vector for a stored column, and would work it out anew for each row.
        cursor.execute("SET LOCAL enable_seqscan = off")
        return list(rows.filter(RawSQL(f"{_VECTOR} @@ %s::tsquery", [query], BooleanField())))
