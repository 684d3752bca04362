import json
import math
import re
from typing import Any

MAX_NESTING = 64
MAX_SEARCHED_LENGTH = 100_000
MAX_SEARCH_LENGTH = 200
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: Any, depth: int = 0) -> Any:
    """Text or JSON that PostgreSQL and UTF-8 accept: NULs and lone surrogates become U+FFFD.

    Raises ValueError for JSON that is nested too deeply or holds a number out of range.
    """
    if isinstance(value, str):
        if not UNSTORABLE.search(value):
            return value
        # Encoding to UTF-16 and back joins surrogate pairs that arrived as two characters.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict):
        return {storable(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is out of range")
    return value


def estimate_tokens(text: str) -> int:
    """Errs on the high side for prose. Counting bytes covers scripts that take a token or more a character."""
    return math.ceil((len(text) if text.isascii() else len(text.encode(errors="replace"))) / 3.5)


def as_spreadsheet_text(cell: str) -> str:
    """A spreadsheet would run a cell such as =1+1 or @SUM."""
    return f"'{cell}" if cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def search_text(*values: Any) -> str:
    """For a SearchText column: every name and value in these JSON values. Short ones go first, and are never cut."""
    texts, waiting = [], list(values)
    for value in waiting:
        if isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        elif value is not None:
            texts.append(str(value)[:MAX_SEARCHED_LENGTH])
    return storable("\n".join(sorted(filter(None, texts), key=len))[:MAX_SEARCHED_LENGTH].casefold())


def parse_json(document: bytes | str) -> Any:
    """Raises ValueError with the cause."""
    try:
        return storable(json.loads(document))
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep") from None
