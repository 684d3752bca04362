"""Markdown from a model or a person, as HTML that can load and run nothing."""

from collections.abc import Sequence
from typing import Any

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

_TAGS = {
    *("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li", "a", "strong", "em", "s"),
    *("table", "thead", "tbody", "tr", "th", "td", "pre", "code", "div", "span", "button"),
}
_ATTRIBUTES = {
    "a": {"href", "title"},
    "ol": {"start"},
    "th": {"align"},
    "td": {"align"},
    "div": {"class"},
    "pre": {"tabindex"},
    "button": {"type", "class", "data-copy"},
}
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes=_ATTRIBUTES,
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def code_block(text: str, label: str = "") -> SafeString:
    return format_html(
        '<div class="code"><div class="code-bar"><span>{}</span>'
        '<button type="button" class="button quiet small" data-copy="">Copy</button></div>'
        '<pre tabindex="0"><code>{}</code></pre></div>',
        label,
        text,
    )


def _code(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    return code_block(token.content.removesuffix("\n"), token.info.strip().partition(" ")[0])


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # Loading an image would let a model send what it has read to any host, inside the address.
    address = str(tokens[index].attrs["src"])
    return f'<a href="{escape(address)}">{escape(tokens[index].content or address)}</a>'


def _cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    # The parser aligns with a style attribute, which the content security policy forbids.
    token = tokens[index]
    side = str(token.attrs.get("style", "")).removeprefix("text-align:")
    return f'<{token.tag} align="{side}">' if side else f"<{token.tag}>"


_parser = MarkdownIt("js-default", {"breaks": True})
_parser.add_render_rule("fence", _code)
_parser.add_render_rule("code_block", _code)
_parser.add_render_rule("image", _image_as_link)
_parser.add_render_rule("th_open", _cell)
_parser.add_render_rule("td_open", _cell)


def render_markdown(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(_parser.render(text)))
