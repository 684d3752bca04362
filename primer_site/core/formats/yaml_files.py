"""YAML that people write, read as JSON values under fixed limits, with the line of each value.

libyaml parses. The values are built here from its events, so a limit stops the reading at once and no tag runs code.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from primer_site.core.text import UNSTORABLE

MAX_LENGTH = 500_000
MAX_VALUES = 50_000
MAX_ALIASES = 100
MAX_NESTING = 50
MAX_NUMBER_LENGTH = 100

TAG = "tag:yaml.org,2002:"
# YAML 1.2's core schema. PyYAML's own is 1.1, in which `no` is false and `12:30` is 750.
SCALARS: Sequence[tuple[str, re.Pattern[str], Callable[[str], Any]]] = (
    ("null", re.compile(r"(~|null|Null|NULL|)\Z"), lambda text: None),
    ("bool", re.compile(r"(true|True|TRUE|false|False|FALSE)\Z"), lambda text: text.lower() == "true"),
    ("int", re.compile(r"[-+]?[0-9]+\Z"), int),
    ("int", re.compile(r"(0o[0-7]+|0x[0-9a-fA-F]+)\Z"), lambda text: int(text, 0)),
    ("float", re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?\Z"), float),
    ("float", re.compile(r"([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))\Z"), lambda text: math.nan),
)


class YamlError(ValueError):
    def __init__(self, line: int, detail: str) -> None:
        super().__init__(f"Line {line}: {detail}")
        self.line, self.detail = line, detail


@dataclass(frozen=True)
class Document:
    """A value, the line on which it starts, and the same for each value in it. A field's line is its key's."""

    value: Any
    line: int
    parts: dict[str | int, "Document"] = field(default_factory=dict)

    def line_of(self, path: Sequence[str | int]) -> int:
        """For a path that is not all there, the line of as much of it as is."""
        return self.parts[path[0]].line_of(path[1:]) if path and path[0] in self.parts else self.line


def read_yaml(source: str | bytes) -> Document:
    """Raises YamlError. Bytes are UTF-8, and an empty file's value is None."""
    try:
        text = source.decode() if isinstance(source, bytes) else source
    except UnicodeDecodeError as error:
        raise YamlError(error.object.count(b"\n", 0, error.start) + 1, "This is not UTF-8 text.") from None
    text = clean_text(text)
    if len(text) > MAX_LENGTH:
        raise YamlError(1, f"YAML may have {MAX_LENGTH:,} characters, and this has {len(text):,}.")
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        raise YamlError(text.count("\n", 0, control.start()) + 1, f"The character {control[0]!r} is not allowed.")
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None


def clean_text(text: str) -> str:
    """Without a byte-order mark, CRLF or trailing blank lines."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip(" \t\n") + "\n"


def write_yaml(value: Any) -> str:
    """YAML that `read_yaml` reads as the same JSON value."""
    text = yaml.dump(value, Dumper=_Writer, sort_keys=False, allow_unicode=True, width=10_000)
    # PyYAML follows a lone scalar with an end-of-document line.
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _syntax_error(error: Any, text: str) -> YamlError:
    lines = text.splitlines()
    # What was never closed is found at the end of the file, and its author needs to see where it was opened.
    is_unclosed = error.problem_mark.line >= len(lines) or "could not find expected" in error.problem
    mark = error.context_mark if is_unclosed and error.context_mark else error.problem_mark
    index = min(mark.line, len(lines) - 1)
    detail = f"This is not valid YAML: {error.problem} {error.context or ''}".strip()
    return YamlError(index + 1, f"{detail}. {_hint(lines, index)}".strip())


def _hint(lines: list[str], index: int) -> str:
    """Explains characters that pasting often adds, such as tabs, for which the parser's error is unclear."""
    if re.match(r" *\t", lines[index]):
        return "Indent with spaces, not tabs."
    if lines[index].startswith("```"):
        return "Leave out the ``` lines."
    # Such a line reads as text, and the parser trips on the next.
    near = [at for at in (index - 1, index) if at >= 0 and re.search(r"^ *\xa0|[:-]\xa0", lines[at])]
    return f"Line {near[0] + 1} has a no-break space where YAML needs a plain one." if near else ""


class _Reader:
    def __init__(self, text: str) -> None:
        self.parser: Any = yaml.CBaseLoader(text)
        # What each anchor names, and the values, characters and levels that a use of it adds.
        self.anchors: dict[str, tuple[Document, int, int, int]] = {}
        self.values = self.length = self.aliases = self.deepest = 0

    def document(self) -> Document:
        self.parser.get_event()
        if isinstance(self.parser.get_event(), yaml.StreamEndEvent):
            return Document(None, 1)
        document = self.read(depth=0)
        self.parser.get_event()
        if not isinstance(event := self.parser.get_event(), yaml.StreamEndEvent):
            raise YamlError(event.start_mark.line + 1, "A file holds one document, and a second starts here.")
        return document

    def read(self, depth: int) -> Document:
        event = self.parser.get_event()
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), line, depth)
        if event.tag not in (None, "!", f"{TAG}str", f"{TAG}seq", f"{TAG}map"):
            raise YamlError(line, f"The tag {event.tag.replace(TAG, '!!')} is not allowed. Put text in quotes.")
        values, length, deepest, self.deepest = self.values, self.length, self.deepest, 0
        self.count(line, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            document = Document(_scalar(event, line), line)
        elif isinstance(event, yaml.SequenceStartEvent):
            document = self.sequence(line, depth)
        else:
            document = self.mapping(line, depth)
        if event.anchor:
            self.anchors[event.anchor] = (document, self.values - values, self.length - length, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return document

    def count(self, line: int, values: int, length: int, depth: int) -> None:
        self.values, self.length, self.deepest = self.values + values, self.length + length, max(self.deepest, depth)
        if depth > MAX_NESTING:
            raise YamlError(line, f"YAML may be nested {MAX_NESTING} levels deep.")
        if self.values > MAX_VALUES or self.length > MAX_LENGTH:
            limit = f"{MAX_VALUES:,} values and {MAX_LENGTH:,} characters"
            raise YamlError(line, f"YAML may hold {limit}, counting what its aliases repeat.")

    def alias(self, name: str, line: int, depth: int) -> Document:
        self.aliases += 1
        if self.aliases > MAX_ALIASES:
            raise YamlError(line, f"YAML may use {MAX_ALIASES} aliases.")
        if name not in self.anchors:
            raise YamlError(line, f"No anchor &{name} ends before this alias.")
        document, values, length, levels = self.anchors[name]
        self.count(line, values, length, depth + levels)
        return Document(document.value, line, document.parts)

    def sequence(self, line: int, depth: int) -> Document:
        items = []
        while not self.parser.check_event(yaml.SequenceEndEvent):
            items.append(self.read(depth + 1))
        self.parser.get_event()
        return Document([item.value for item in items], line, dict(enumerate(items)))

    def mapping(self, line: int, depth: int) -> Document:
        parts: dict[str | int, Document] = {}
        merged: dict[str | int, Document] = {}
        while not self.parser.check_event(yaml.MappingEndEvent):
            event, key = self.parser.peek_event(), self.read(depth + 1)
            if not isinstance(event, yaml.ScalarEvent):
                raise YamlError(key.line, "A key must be text. Put a value that starts with {{ in quotes.")
            part = self.read(depth + 1)
            if event.value == "<<" and not event.style:
                merged = _merged(part) | merged
            elif event.value in parts:
                raise YamlError(key.line, f"The key {event.value} is already on line {parts[event.value].line}.")
            else:
                parts[event.value] = Document(part.value, key.line, part.parts)
        self.parser.get_event()
        parts = merged | parts
        return Document({name: part.value for name, part in parts.items()}, line, parts)


def _merged(given: Document) -> dict[str | int, Document]:
    sources = list(given.parts.values()) if isinstance(given.value, list) else [given]
    if not all(isinstance(source.value, dict) for source in sources):
        raise YamlError(given.line, "<< takes a mapping, or a list of mappings.")
    return {name: part for source in reversed(sources) for name, part in source.parts.items()}


def _scalar(event: yaml.ScalarEvent, line: int) -> Any:
    text = event.value
    if UNSTORABLE.search(text):
        raise YamlError(line, "Text cannot hold a NUL character.")
    if event.style or event.tag:
        return text
    for _, pattern, convert in SCALARS:
        if pattern.match(text):
            if len(text) > MAX_NUMBER_LENGTH or not math.isfinite((value := convert(text)) or 0):
                raise YamlError(line, f"The number {text[:20]} is out of range. Put text in quotes.")
            return value
    return text


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style: str | None
        # A block would lose unusual line breaks, and blanks at the end of the file.
        if re.search(r"[\x85\u2028\u2029]|\s\n?\Z(?<!\S\n)", text):
            style = '"'
        elif any(pattern.match(text) for _, pattern, _ in SCALARS):
            style = "'"
        else:
            style = "|" if "\n" in text else None
        return self.represent_scalar(f"{TAG}str", text, style)


_Writer.add_representer(str, _Writer.represent_text)
