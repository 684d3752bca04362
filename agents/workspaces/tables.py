"""The first rows of a workbook or a CSV file, to show under an answer."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from agents.workspaces.files import open_file
from agents.workspaces.paths import FileError
from primer_site.core.documents.document import MAX_FILE_BYTES
from primer_site.core.documents.reader import read_document

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
SHOWN_SHEETS = 3
SHOWN_ROWS = 10
SHOWN_COLUMNS = 20


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    # Of the whole table, without its header.
    row_count: int
    column_count: int


def tables_in(root: Path, path: str) -> tuple[list[Table], int]:
    """The first few, and how many more there are. Raises FileError or NotRead."""
    with open_file(root, path) as file:
        document = read_document(PurePosixPath(path).name, file.read(MAX_FILE_BYTES + 1))
    pages = [page for page in document.pages if page.text.strip()]
    rows_of = _delimited_rows if document.kind == "text" else _marked_rows
    tables = [_table(page.title, rows_of(page.text)) for page in pages[:SHOWN_SHEETS]]
    return tables, len(pages) - len(tables)


def _table(title: str, rows: Iterator[list[str]]) -> Table:
    first = list(islice(rows, SHOWN_ROWS + 1)) or [[]]
    width = max(map(len, first))
    header, *body = ((row + [""] * (width - len(row)))[:SHOWN_COLUMNS] for row in first)
    return Table(title, header, body, len(body) + sum(1 for _ in rows), width)


def _delimited_rows(text: str) -> Iterator[list[str]]:
    delimiter = max("\t;,", key=text.lstrip().partition("\n")[0].count)
    try:
        yield from filter(None, csv.reader(io.StringIO(text), delimiter=delimiter))
    except csv.Error as error:
        raise FileError(f"It is not a table: {error}.") from None


def _marked_rows(text: str) -> Iterator[list[str]]:
    for line in text.split("\n"):
        if line.startswith("| "):
            yield [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
