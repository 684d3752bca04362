"""A call's arguments as an approver reads them: labelled fields, with nothing hidden."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst

from agents.diffs import text_lines

# Longer values start folded, with their length shown.
LONG_VALUE = 600
LONG_DIFF = 4_000
GIST_LENGTH = 140
MAX_FIELDS = 60
MAX_MARKED = 100
# Letters and marks that draw nothing.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0e\uffa0\U000e0100-\U000e01ef]"
)
_NOT_PLAIN_ASCII = re.compile(r"[^\n\t -~]")
_LOOKALIKE_ALPHABETS = {"CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "FULLWIDTH", "MATHEMATICAL", "KELVIN"}
# How tools that edit a file name the text to replace. Its replacement has "new" in place of "old".
_OLD_TEXT = re.compile(r"old_?(text|string|str|content)?", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    label: str
    html: SafeString
    length: int
    is_diff: bool = False

    @property
    def is_long(self) -> bool:
        return self.length > (LONG_DIFF if self.is_diff else LONG_VALUE)


@dataclass(frozen=True)
class Replacement:
    old: str
    new: str


def in_words(name: str) -> str:
    """`sendMail` and `send_mail` are both "send mail"."""
    return re.sub(r"(?<=[a-z])([A-Z])(?=[a-z])", lambda found: f" {found[1].lower()}", name).replace("_", " ").strip()


def fields_of(arguments: dict[str, Any], marked: Sequence[str], titles: Mapping[str, str]) -> list[Field]:
    """Nested objects are spread into fields of their own, unless that would make too many."""
    pairs = list(_flattened(arguments, ()))
    if len(pairs) > MAX_FIELDS:
        pairs = [((name,), _as_text(value)) for name, value in arguments.items()]
    if len(pairs) > MAX_FIELDS:
        pairs = [(("arguments",), _as_text(arguments))]
    return [
        Field(_label(path, titles), with_marks(value, marked), len(value))
        if isinstance(value, str)
        else Field(_label(path, titles), _diff(value, marked), len(value.old + value.new), is_diff=True)
        for path, value in pairs
    ]


def _label(path: tuple[str, ...], titles: Mapping[str, str]) -> SafeString:
    names = (_name(name, titles.get(".".join(path[:depth]), "")) for depth, name in enumerate(path, 1))
    return with_marks(" › ".join(names))  # noqa: RUF001


def _name(name: str, title: str) -> str:
    """A server wrote the title, so the argument's own name stays beside one that differs from it."""
    plain = capfirst(in_words(name)) or json.dumps(name)
    return plain if title.casefold() in ("", plain.casefold()) else f"{title} ({name})"


def _flattened(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str | Replacement]]:
    if isinstance(value, dict) and (value or not path):
        replaced = _replaced_in(value)
        for name, item in value.items():
            if name in replaced:
                yield (*path, "change"), Replacement(item, value[replaced[name]])
            elif name not in replaced.values():
                yield from _flattened(item, (*path, name))
    elif isinstance(value, list) and value:
        for number, item in enumerate(value, 1):
            yield from _flattened(item, (*path[:-1], f"{path[-1]} {number}") if len(value) > 1 else path)
    else:
        yield path, _as_text(value)


def _replaced_in(arguments: dict[str, Any]) -> dict[str, str]:
    """The name of each text to replace, and of its replacement."""
    pairs = {name: f"new{name[3:]}" for name in arguments if _OLD_TEXT.fullmatch(name)}
    return {old: new for old, new in pairs.items() if type(arguments[old]) is type(arguments.get(new)) is str}


def _diff(edit: Replacement, marked: Sequence[str]) -> SafeString:
    """With every line, since all of both texts is sent."""
    lines = text_lines(edit.old.split("\n"), edit.new.split("\n"), context=None)
    tags = {"added": "ins", "removed": "del"}
    return format_html_join(
        "", "<{0}>{1}</{0}>", ((tags.get(each.kind, "span"), with_marks(each.text, marked)) for each in lines)
    )


def gist_of(arguments: dict[str, Any]) -> SafeString:
    """One line for a list. It ends in an ellipsis unless it holds everything."""
    text = ", ".join(f"{in_words(name)}: {_as_text(value)}" for name, value in arguments.items())
    line = re.sub(r"\n[\n ]*", " ", text)
    return with_marks(line if len(line) <= GIST_LENGTH else f"{line[:GIST_LENGTH]}…")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else json.dumps(value, indent=2, ensure_ascii=False)


def with_marks(text: str, marked: Sequence[str] = ()) -> SafeString:
    """HTML in which each of `marked` is highlighted, and each invisible character is spelt out."""
    values = sorted(filter(None, marked[:MAX_MARKED]), key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, values))})", text, flags=re.IGNORECASE) if values else [text]
    return mark_safe("".join(_marked(piece) if place % 2 else _visible(piece) for place, piece in enumerate(pieces)))


def _marked(value: str) -> str:
    """In an address, a letter from another alphabet may pose as a plain one."""
    alphabets = {unicodedata.name(each, "").split(" ")[0] for each in value if each.isalpha()}
    is_mixed = "LATIN" in alphabets and alphabets & _LOOKALIKE_ALPHABETS
    note = ' <span class="badge danger">mixed alphabets</span>' if is_mixed else ""
    return f"<mark>{_visible(value)}</mark>{note}"


def _visible(text: str) -> str:
    return _NOT_PLAIN_ASCII.sub(_spelt_out, escape(text.replace("\r\n", "\n")))


def _spelt_out(found: re.Match[str]) -> str:
    character = found[0]
    if character.isprintable() and not _BLANKS.match(character):
        return character
    name = unicodedata.name(character, "control character").capitalize()
    return format_html('<span class="invisible" title="{}">U+{}</span>', name, f"{ord(character):04X}")
