"""The text that a person would read on a page, with its headings, lists, code and links marked as in Markdown."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree
from yarl import URL

from primer_site.core.documents.document import too_large

MAX_LINK_LENGTH = 300

UNREAD = {"head", "script", "style", "template", "svg", "iframe", "nav", "footer", "select", "dialog"}
CELLS = ("td", "th")
PARAGRAPHS = {"p", "blockquote", "ul", "ol", "dl", "table", "section", "article", "figure", "hr", "pre"}
LINES = {"div", "br", "li", "tr", "dt", "dd", "header", "aside", "summary", "caption", "figcaption", "form"}
HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
BREAKS = dict.fromkeys(LINES, 1) | dict.fromkeys([*PARAGRAPHS, *HEADINGS], 2)
MARKERS = HEADINGS | {"li": "- "}


def text_of_html(html: str, address: str = "") -> str:
    """A fetched page has an address. A file has none, and is read with its buttons and its folded, hidden parts."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    document = etree.fromstring(html.encode(errors="replace"), parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise too_large("is nested too deeply")
    if document is None:
        return ""
    title = " ".join(document.findtext("head/title", "").split())
    main = document.find(".//main")
    text = "".join(_Layout(URL(address)).pieces(document if main is None else main)).strip()
    return f"Title: {title}\n\n{text}" if title else text


class _Layout:
    """Holds back breaks and markers until text follows, so that empty elements leave nothing behind."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.breaks = 0
        self.marker = ""
        self.spaced = False
        self.cells_open = 0

    def pieces(self, top: Any) -> Iterator[str]:
        walk = etree.iterwalk(top, events=("start", "end"))
        for event, element in walk:
            self.cells_open += (element.tag in CELLS) * (1 if event == "start" else -1)
            # A row stays one line.
            if self.cells_open == 1 and element.tag in ("p", "div", "br"):
                self.spaced = True
            else:
                self.breaks = max(self.breaks, BREAKS.get(element.tag, 0))
            if event == "end":
                if element.tag in MARKERS:
                    self.marker = ""
                yield from self.words(self.link(element) + (element.tail or ""))
            elif self.is_unread(element):
                walk.skip_subtree()
            elif element.tag == "pre":
                walk.skip_subtree()
                yield self.placed("\n".join(["```", "".join(element.itertext()).strip("\r\n"), "```"]))
            else:
                self.marker = MARKERS.get(element.tag, self.marker)
                is_next_cell = element.tag in CELLS and element.getprevious() is not None
                yield from self.words(" | " * is_next_cell + (element.text or ""))

    def words(self, text: str) -> Iterator[str]:
        self.spaced |= text[:1].isspace()
        if words := text.split():
            yield self.placed(" ".join(words))
            self.spaced = text[-1].isspace()

    def placed(self, text: str) -> str:
        lead = "\n" * self.breaks + self.marker or " " * self.spaced
        self.breaks, self.marker = 0, ""
        return lead + text

    def link(self, element: Any) -> str:
        target = element.get("href", "").strip() if element.tag == "a" and not self.is_unread(element) else ""
        if target and not target.startswith("#"):
            with suppress(ValueError):
                url = self.url.join(URL(target))
                if url.scheme in ("http", "https") and len(str(url)) <= MAX_LINK_LENGTH:
                    return f" ({url})"
        return ""

    def is_unread(self, element: Any) -> bool:
        is_folded = element.tag == "button" or element.get("hidden") is not None
        return element.tag in UNREAD or (is_folded and bool(self.url))
