"""The addresses in a call's arguments that someone must have named."""

import re
from collections.abc import Iterator
from typing import Any

from primer_site.core.runtime.time_limits import seconds_left
from toolsets.contract import Tool
from toolsets.guard import addresses
from toolsets.guard.addresses import Address, Kind
from toolsets.guard.marks import Marks, is_link_argument, is_taken_whole, link_arguments

# `Bob <bob@acme.com>` goes to what is between the brackets.
_DISPLAY_NAME = re.compile(r'(?:^|(?<=[,;\n])) *+(?:"[^"\n]{0,200}+" *+|[^,;<>"@\n]*+)<([^<>\s]*@[^<>\s]++)>')


def addresses_in(tool: Tool, marks: Marks, arguments: dict[str, Any]) -> tuple[Address, ...]:
    """Of a call that acts: its targets, and every link and mail address. Of one that only reads: its links."""
    links = link_arguments(tool.input_schema)
    found: dict[str, Address] = {}
    for path, text in _values(arguments, ""):
        seconds_left()
        is_target = marks.acts and any(f"{path}.".startswith(f"{target}.") for target in marks.targets)
        if path in links or is_link_argument(path, text):
            own = [addresses.link(text)]
        elif is_target:
            own = [*_targets_in(text, is_taken_whole(path)), *addresses.in_outgoing_text(text)]
        else:
            own = addresses.in_outgoing_text(text)
        for address in own:
            if address.key and (marks.acts or address.kind == Kind.LINK):
                found.setdefault(address.key, address)
    return tuple(found.values())


def _targets_in(text: str, is_whole: bool) -> list[Address]:
    whole = addresses.whole_address(text)
    if is_whole or whole.kind != Kind.WORDS:
        return [whole]
    found = []
    for piece in re.split(r"[,;\n]", _DISPLAY_NAME.sub(r"\1", text)):
        seconds_left()
        spaced = [addresses.whole_address(word) for word in piece.split()]
        found += spaced if all(each.kind == Kind.MAIL for each in spaced) else [addresses.whole_address(piece)]
    return found


def _values(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each text and number with its path. An object's keys come with no path."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield "", name
            yield from _values(item, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and str(value).strip():
        yield path, str(value)
