"""Text on its way to and from Slack. Every mention there needs a "<", and `escape` lets none out."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

FENCE = "```"
_MARKS = {"strong": "*", "em": "_", "s": "~"}
_parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def as_typed(text: str) -> str:
    """What the person wrote, without Slack's escapes and its markup for links."""

    def link(found: re.Match[str]) -> str:
        url, _, label = found[1].partition("|")
        return label if label and url.endswith(label) else f"{label} ({url})" if label else url

    text = re.sub(r"<((?:https?|mailto|tel):[^<>]*)>", link, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def from_markdown(markdown: str) -> str:
    """Slack's mrkdwn, not yet escaped. A link shows its address, so that none can pose as another."""
    return _joined(SyntaxTreeNode(_parser.parse(markdown)), "\n\n")


def _joined(node: SyntaxTreeNode, between: str = "") -> str:
    return between.join(map(_rendered, node.children))


def _rendered(node: SyntaxTreeNode) -> str:
    match node.type:
        case "strong" | "em" | "s":
            return f"{_MARKS[node.type]}{_joined(node)}{_MARKS[node.type]}"
        case "heading":
            return f"*{_joined(node)}*"
        case "code_inline":
            return f"`{node.content}`"
        case "fence" | "code_block":
            return f"{FENCE}\n{node.content.rstrip()}\n{FENCE}"
        case "link" | "image":
            label, url = _joined(node), str(node.attrs.get("href") or node.attrs.get("src") or "")
            return url if label in ("", url) else f"{label} ({url})"
        case "bullet_list" | "ordered_list":
            numbered = enumerate(node.children, int(node.attrs.get("start", 1)))
            return "\n".join(
                (f"{number}. " if node.type == "ordered_list" else "• ") + _joined(item, "\n").replace("\n", "\n    ")
                for number, item in numbered
            )
        case "blockquote":
            return "> " + _joined(node, "\n").replace("\n", "\n> ")
        case "table" | "thead" | "tbody":
            return _joined(node, "\n")
        case "tr":
            return _joined(node, " | ")
        case "softbreak" | "hardbreak":
            return "\n"
        case "hr":
            return "———"
    return _joined(node) if node.children else node.content


def pieces(text: str, limit: int) -> Iterator[str]:
    """Escaped pieces of at most `limit` characters, cut at lines or words. A cut code block is closed and reopened."""
    while text:
        end = _fitting(text, limit - len(FENCE) - 1)
        if end < len(text):
            end = text.rfind("\n", end // 2, end) + 1 or text.rfind(" ", end // 2, end) + 1 or end
        piece, text = text[:end], text[end:]
        if text and piece.count(FENCE) % 2:
            piece, text = f"{piece.rstrip()}\n{FENCE}", f"{FENCE}\n{text}"
        if piece.strip():
            yield escape(piece)


def _fitting(text: str, room: int) -> int:
    """How many characters fit once escaped. An emoji is counted as two, as in UTF-16."""
    for count, character in enumerate(text):
        room -= len(escape(character)) + (ord(character) > 0xFFFF)
        if room < 0:
            return count
    return len(text)
