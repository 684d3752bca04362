"""Markdown from a model or a person, as HTML that can load and run nothing.

static/runs/markdown.js renders an answer while it streams. A rule that is changed here is changed there too. Only
the colours of code wait until the answer is stored.
"""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import lxml.html
import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from primer_site.core.web import maths
from primer_site.core.web.highlighting import highlighted

# How much of one text a page renders. Time goes by marks, such as a table's cells, far more than by characters.
MAX_SHOWN_LENGTH = 20_000
MAX_SHOWN_MARKS = 2_000
MARKS = "|*[$"
RENDERINGS_KEPT = 500
# For all the code in one text. What is left by then stays plain.
HIGHLIGHTING_SECONDS = 0.3

_TAGS = {
    *("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "a", "strong", "em", "s"),
    *("table", "thead", "tbody", "tr", "th", "td", "pre", "code", "div", "span", "button", "input"),
}
_ATTRIBUTES = {
    "a": {"href", "title"},
    "ol": {"start"},
    "li": {"class"},
    "th": {"align"},
    "td": {"align"},
    "div": {"class"},
    "span": {"class"},
    "pre": {"tabindex"},
    "button": {"type", "class", "data-copy"},
    "input": {"type", "checked", "disabled", "aria-label"},
}
_cleaner = nh3.Cleaner(
    tags=_TAGS | maths.TAGS,
    attributes=_ATTRIBUTES | dict.fromkeys(maths.TAGS, maths.ATTRIBUTES),
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)

_ELSEWHERE = re.compile(r"(https?|mailto):|[#?]|/(?!workspace/|mnt/data/)", re.IGNORECASE)
# No scheme but these two. The colon of "app.py:12" makes none.
_FILE = re.compile(r"(sandbox|file):|(?![a-z][a-z0-9+-]*:).", re.IGNORECASE)
_WWW = re.compile(r"(?<![\w@./-])(www\.[a-z0-9][\w.~:/?#@!$&+,;=%-]*[\w/=])", re.ASCII)
# As in [3] or [3, 4].
CITATION = re.compile(r"\[[1-9][0-9]{0,5}(?:, ?[1-9][0-9]{0,5}){0,20}\]")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def code_block(text: str, label: str = "") -> SafeString:
    return format_html(
        '<div class="code"><div class="code-bar"><span>{}</span>'
        '<button type="button" class="button quiet small" data-copy="">Copy</button></div>'
        '<pre tabindex="0"><code>{}</code></pre></div>',
        label,
        text,
    )


def _code(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    text, language = tokens[index].content.removesuffix("\n"), tokens[index].info.strip().partition(" ")[0]
    is_formula = language == "math" and len(text) <= maths.MAX_FORMULA_LENGTH
    if is_formula:
        return maths.formula(text, is_block=True)
    return code_block(highlighted(text, language, env["deadline"]), language)


def _address_of(link: str, files_url: str) -> str:
    """Empty for a link that leads nowhere, such as one to a file where there is no workspace."""
    if link.lower().startswith("www."):
        return f"https://{link}"
    if _ELSEWHERE.match(link):
        return link
    return f"{files_url}?link={quote(link, safe='')}" if files_url and _FILE.match(link) else ""


def _anchor(link: Any, title: Any, env: dict[str, str]) -> str:
    attributes = {"href": _address_of(link, env["files_url"]), "title": title}
    return "<a" + "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if value) + ">"


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return _anchor(tokens[index].attrs["href"], tokens[index].attrs.get("title"), env)


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # Loading an image would let a model send what it has read to any host, inside the address.
    address = str(tokens[index].attrs["src"])
    return f"{_anchor(address, '', env)}{escape(tokens[index].content or address)}</a>"


def _cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # The parser aligns with a style attribute, which the content security policy forbids.
    token = tokens[index]
    side = str(token.attrs.get("style", "")).removeprefix("text-align:")
    return f'<{token.tag} align="{side}">' if side else f"<{token.tag}>"


def _list_item(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    if (is_done := tokens[index].meta.get("checked")) is None:
        return "<li>"
    state = 'checked aria-label="Done"' if is_done else 'aria-label="Not done"'
    return f'<li class="task"><input type="checkbox" disabled {state}>'


def _break_lines_in_cells(state: StateCore) -> None:
    """A table has no other way to write a line break. Anywhere else, <br> stays text like all HTML."""
    for cell, content in zip(state.tokens, state.tokens[1:], strict=False):
        if cell.type in ("th_open", "td_open") and "<" in content.content:
            content.children = [piece for child in content.children or () for piece in _split_at_breaks(child)]


def _split_at_breaks(token: Token) -> list[Token]:
    if token.type != "text":
        return [token]
    pieces = []
    for text in _LINE_BREAK.split(token.content):
        pieces += [Token("hardbreak", "br", 0), Token("text", "", 0, content=text, level=token.level)]
    return pieces[1:]


def _link_www(state: StateCore) -> None:
    for content in state.tokens:
        if content.type == "inline" and "www." in content.content:
            pieces, depth = [], 0
            for child in content.children or ():
                depth += {"link_open": 1, "link_close": -1}.get(child.type, 0)
                pieces += _split_at_www(child.content) if child.type == "text" and not depth else [child]
            content.children = pieces


def _split_at_www(text: str) -> list[Token]:
    pieces = []
    for index, part in enumerate(_WWW.split(text)):
        words = Token("text", "", 0, content=part)
        link = [Token("link_open", "a", 1, attrs={"href": part}), words, Token("link_close", "a", -1)]
        pieces += link if index % 2 else [words]
    return pieces


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith("file:") or super().validateLink(url)


def _link_citations(state: StateCore) -> None:
    addresses = dict(state.env.get("citations", ()))
    for block in state.tokens if addresses else ():
        tokens, links_open = list[Token](), 0
        for token in block.children or ():
            links_open += {"link_open": 1, "link_close": -1}.get(token.type, 0)
            tokens += (
                _split_at_citations(token.content, addresses) if token.type == "text" and not links_open else [token]
            )
        block.children = tokens or block.children


def _split_at_citations(text: str, addresses: dict[int, str]) -> Iterator[Token]:
    at = 0
    for found in CITATION.finditer(text):
        if addresses.keys().isdisjoint(map(int, numbers := re.findall(r"\d+", found[0]))):
            continue
        yield Token("text", "", 0, content=text[at : found.start()])
        for number in numbers:
            mark, address = Token("text", "", 0, content=f"[{number}]"), addresses.get(int(number))
            yield from (
                [Token("link_open", "a", 1, {"href": address}), mark, Token("link_close", "a", -1)]
                if address
                else [mark]
            )
        at = found.end()
    yield Token("text", "", 0, content=text[at:])


def _new_parser() -> MarkdownIt:
    parser = _Parser("js-default", {"breaks": True, "linkify": True, "tasklists": True}).use(maths.read_maths)
    # The stock rule for addresses with no scheme takes half a minute on a long run of "www.", and links setup.py.
    parser.core.ruler.at("linkify", _link_www)
    parser.core.ruler.after("inline", "line_breaks", _break_lines_in_cells)
    parser.core.ruler.push("citations", _link_citations)
    rules = {"fence": _code, "code_block": _code, "link_open": _link, "image": _image_as_link}
    for name, rule in (rules | {"th_open": _cell, "td_open": _cell, "list_item_open": _list_item}).items():
        parser.add_render_rule(name, rule)
    return parser


_parser = _new_parser()
# The link finder is not thread-safe. The lock also lets tabs that ask for one answer share its rendering.
_one_at_a_time = threading.Lock()


@lru_cache(RENDERINGS_KEPT)
def _rendered(text: str, files_url: str, citations: tuple[tuple[int, str], ...]) -> SafeString:
    env = {"files_url": files_url, "citations": citations, "deadline": time.thread_time() + HIGHLIGHTING_SECONDS}
    return mark_safe(_cleaner.clean(_parser.render(text, env)))


def render_markdown(text: str, files_url: str = "", citations: tuple[tuple[int, str], ...] = ()) -> SafeString:
    """A link to a file leads to `files_url`, with what was written as its parameter `link`.

    `citations` are the numbers whose marks become links, each with its address.
    """
    with _one_at_a_time:
        return _rendered(text, files_url, citations)


def links_to_files(text: str, files_url: str) -> list[tuple[str, str]]:
    """The address and the words of each, among the lines that are quick to render."""
    if "](" not in text and "]:" not in text:
        return []
    lines = "\n".join(line.strip() for line in text.split("\n") if "]" in line)
    page = lxml.html.fragment_fromstring(str(render_markdown(start_of(lines), files_url)), create_parent=True)
    links = ((link.get("href", ""), str(link.text_content())) for link in page.iter("a"))
    return [(address, words) for address, words in links if address.startswith(f"{files_url}?")]


def render_formula(tex: str, is_block: bool) -> str:
    return _cleaner.clean(maths.formula(tex, is_block))


def start_of(text: str) -> str:
    """As much of it as is quick to render, ending with a whole line where there is one."""
    start, length, marks, widest = text[:MAX_SHOWN_LENGTH], 0, 0, 0
    for line in start.splitlines(keepends=True):
        # A table's short rows are filled up with empty cells.
        widest = max(widest, line.count("|")) if line.strip() else 0
        marks += 1 + max(widest, sum(map(line.count, MARKS)))
        if marks > MAX_SHOWN_MARKS:
            return start[: length or MAX_SHOWN_MARKS]
        length += len(line)
    is_whole = len(text) == len(start)
    return start if is_whole or "\n" not in start[MAX_SHOWN_LENGTH // 2 :] else start[: start.rindex("\n") + 1]
