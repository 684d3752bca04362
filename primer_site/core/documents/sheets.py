"""Excel's formats, old and new, and OpenDocument's. A formula reads as its last stored result."""

import io
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError

from primer_site.core.documents.document import Page, has_password
from primer_site.core.documents.tables import as_table


def pages_of(data: bytes) -> Iterator[Page]:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise has_password() from None
    for name in workbook.sheet_names:
        rows = workbook.get_sheet_by_name(name).to_python()
        table = as_table([_as_text(value) for value in row] for row in rows)
        yield Page(table and f"# {name}\n\n{table}", name)


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        # Excel shows 15 digits, which hides the noise of binary fractions.
        return f"{value:.0f}" if value.is_integer() and abs(value) < 10**18 else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).upper() if isinstance(value, bool) else str(value)
