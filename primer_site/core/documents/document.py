"""What reading a file gives, and its limits. docs/limits.md states the same figures."""

from dataclasses import dataclass

MAX_FILE_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 300 * 2**20
MAX_PARTS = 10_000
MAX_PAGES = 10_000
MAX_CHARACTERS = 20_000_000


@dataclass(frozen=True)
class Page:
    """A PDF's page, a slide, a sheet, or all of any other file. Headings and tables are marked as in Markdown."""

    text: str
    # A sheet's name, a slide's title, or a PDF's bookmark.
    title: str = ""


@dataclass(frozen=True)
class Document:
    # pdf, word, slides, sheets, html or text
    kind: str
    pages: tuple[Page, ...]

    @property
    def page_word(self) -> str:
        return {"slides": "Slide", "sheets": "Sheet"}.get(self.kind, "Page")

    @property
    def text(self) -> str:
        """All of it, with a line before each page if there are several."""
        if len(self.pages) == 1:
            return self.pages[0].text
        return "\n\n".join(f"[{self.page_word} {number}]\n{page.text}" for number, page in enumerate(self.pages, 1))


class Unreadable(Exception):
    """`cause` completes a sentence that starts with the file's name."""

    def __init__(self, cause: str, code: str) -> None:
        super().__init__(cause)
        self.cause = cause
        # empty, no_text, password, damaged, too_large or unsupported_type
        self.code = code


def has_password() -> Unreadable:
    return Unreadable("has a password. Save a copy without one.", "password")


def too_large(what: str) -> Unreadable:
    return Unreadable(f"is past a limit: it {what}.", "too_large")
