"""What is wrong with a harness, and where."""

from collections.abc import Iterable
from dataclasses import dataclass

from primer_site.core.formats.interpolation import Path, dotted
from primer_site.core.formats.yaml_files import Document
from primer_site.harnesses import limits


@dataclass(frozen=True)
class Problem:
    detail: str
    # With no file, `field` is one of the request's, such as `ref` or `parameters.token`.
    field: str = ""
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, [place, self.field, self.detail]))


class HarnessError(Exception):
    def __init__(self, *problems: Problem) -> None:
        self.problems = list(problems[: limits.MAX_PROBLEMS])
        super().__init__("\n".join(map(str, self.problems)))


def refuse_if_any(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise HarnessError(*found)


@dataclass(frozen=True)
class File:
    name: str
    document: Document

    def problem(self, path: Path, detail: str) -> Problem:
        return Problem(detail, dotted(path), self.name, self.document.line_of(path))
