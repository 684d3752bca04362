"""The addresses in a call's arguments that someone must have named."""

import re
from collections.abc import Iterator
from typing import Any

from primer_site.core.runtime.time_limits import seconds_left
from toolsets.contract import Tool
from toolsets.guard import addresses
from toolsets.guard.addresses import Address, Kind
from toolsets.guard.marks import Marks, is_link_argument, is_taken_whole, link_arguments

# What an address's parts are called where the schema does not list them.
_FIELD_NAME = re.compile(r"(display|full)?_?name|e?-?mail(_?address)?|address|id|type|value|ur[il]", re.IGNORECASE)
# `Bob <bob@acme.com>` goes to what is between the brackets.
_DISPLAY_NAME = re.compile(r'(?:^|(?<=[,;\n])) *+(?:"[^"\n]{0,200}+" *+|[^,;<>"@\n]*+)<([^<>\s]*@[^<>\s]++)>')


# Between the links of a list that is given as one text.
_NEXT_LINK = re.compile(r"(?<![\s,;])[\s,;]++(?=https?://|www\.)", re.IGNORECASE)


def addresses_in(tool: Tool, marks: Marks, arguments: dict[str, Any]) -> tuple[Address, ...]:
    """Of a call that acts: its targets, and every link and mail address. Of one that only reads: its links."""
    links = link_arguments(tool.input_schema)
    found: dict[str, Address] = {}
    for path, text in _values(arguments, "", set(_field_names(tool.input_schema))):
        seconds_left()
        is_target = marks.acts and any(f"{path}.".startswith(f"{target}.") for target in marks.targets)
        if path in links or is_link_argument(path, text):
            own = [addresses.link(each) for each in _NEXT_LINK.split(text.strip())]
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


def _field_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get("properties"), dict):
        yield from schema["properties"]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _field_names(part)


def _values(value: Any, path: str, fields: set[str]) -> Iterator[tuple[str, str]]:
    """Each text and number with its path. A key that is no field's name may be a target, as in {"ACCOUNT": 100}."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield "" if name in fields or _FIELD_NAME.fullmatch(name) else path, name
            yield from _values(item, f"{path}.{name}" if path else name, fields)
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, path, fields)
    elif isinstance(value, str | int | float) and not isinstance(value, bool) and str(value).strip():
        yield path, str(value)
