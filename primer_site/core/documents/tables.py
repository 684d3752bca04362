from collections.abc import Iterable, Sequence


def as_table(rows: Iterable[Sequence[str]]) -> str:
    """One line a row, as in Markdown. Empty rows are left out, and so are empty cells at the end of a row."""
    lines = []
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
