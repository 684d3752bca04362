"""What a write did to a file, in a form small enough to keep."""

from dataclasses import asdict, dataclass, field
from itertools import takewhile

from django.template.defaultfilters import pluralize

from agents.diffs import CONTEXT_LINES, Line, text_lines
from agents.workspaces.files import is_binary
from agents.workspaces.texts import in_utf8
from primer_site.core.documents.formats import is_packed

MAX_COMPARED_BYTES = 2**20
MAX_KEPT_LINES = 400
MAX_KEPT_LINE_LENGTH = 500


@dataclass(frozen=True)
class Diff:
    lines: list[dict[str, str]] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    note: str = ""


def diff_of(before: bytes, after: bytes) -> Diff:
    if max(len(before), len(after)) > MAX_COMPARED_BYTES:
        return Diff(note="The file is too large to compare.")
    texts = in_utf8(before), in_utf8(after)
    if any(is_binary(text) or is_packed(text) for text in texts):
        return Diff(note="The file is not text.")
    lines = _changed_lines(*map(_split, texts))
    if not lines and before != after:
        return Diff(note="Only line endings or the encoding changed.")
    kinds = [line.kind for line in lines]
    kept = [asdict(Line(line.kind, _shortened(line.text))) for line in lines[:MAX_KEPT_LINES]]
    note = f"The first {MAX_KEPT_LINES} of {len(lines):,} lines are shown." if len(lines) > len(kept) else ""
    return Diff(kept, kinds.count("added"), kinds.count("removed"), note)


def diff_of_removed_paths(paths: list[str]) -> Diff:
    """For a folder that was deleted with these files."""
    kept = [asdict(Line("removed", _shortened(path))) for path in paths[:MAX_KEPT_LINES]]
    cut = f" The first {MAX_KEPT_LINES} are listed." if len(paths) > len(kept) else ""
    return Diff(kept, note=f"A folder with {len(paths):,} file{pluralize(paths)}.{cut}")


def _split(content: bytes) -> list[str]:
    return [line.decode("utf-8-sig", "replace") for line in content.splitlines()]


def _changed_lines(before: list[str], after: list[str]) -> list[Line]:
    # Without the ends that they share, a small edit to a long file is a small comparison.
    start = _spare_lines(before, after)
    before, after = before[start:], after[start:]
    end = _spare_lines(before[CONTEXT_LINES:][::-1], after[CONTEXT_LINES:][::-1])
    lines = list(text_lines(before[: len(before) - end], after[: len(after) - end]))
    return [Line("gap", f"line {start + 1:,}"), *lines] if start and lines else lines


def _spare_lines(one: list[str], other: list[str]) -> int:
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return max(len(list(shared)) - CONTEXT_LINES, 0)


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_KEPT_LINE_LENGTH else f"{text[:MAX_KEPT_LINE_LENGTH]}…"
