"""Taking the keys out of an address, such as a URL or a command line, and putting them back."""

import re
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise
from typing import Any

from primer_site.core.secrecy.detection import Span, secret_spans, spans_in_setting, value_span

MASK = "••••••"
# The value of --token=a b, or of the argument after -e or --header, may hold any character.
NAMED_ARGUMENT = re.compile(r"([\w.-]+)(?:=|: ?)(?!//)(.*)", re.DOTALL)
FLAGS_BEFORE_A_NAME = ("-e", "--env", "-H", "--header", "--headers")

# By field: a text, or a list of arguments.
Address = dict[str, Any]


def mask_keys(address: Address, known_secrets: Collection[str] = ()) -> tuple[Address, list[str | None]]:
    """The address with a mask for each key, and the keys in order. A mask that was there already gives None."""
    keys: list[str | None] = []

    def masked(text: str, previous: str) -> str:
        pieces, position = [], 0
        for start, end in _key_spans(text, previous, known_secrets):
            keys.append(None if text[start:end] == MASK else text[start:end])
            pieces.append(text[position:start])
            position = end
        return MASK.join([*pieces, text[position:]])

    return _map_texts(address, masked), keys


def unmask(address: Address, keys: Iterable[str]) -> Address:
    remaining = iter(keys)
    return _map_texts(address, lambda text, _: re.sub(MASK, lambda _: next(remaining, MASK), text))


def masked_setting(name: str, value: str) -> str:
    for start, end in reversed(_merged(spans_in_setting(name, value))):
        value = value[:start] + MASK + value[end:]
    return value


def masked_changes(changes: dict[str, Any], fields: Iterable[str]) -> dict[str, Any]:
    """An audit entry's changes, without the keys in these fields."""
    return changes | {
        name: [mask_keys({name: value})[0][name] for value in changes[name]] for name in fields if name in changes
    }


def _map_texts(address: Address, change: Callable[[str, str], str]) -> Address:
    """`change` gets each text, and the argument before it."""

    def changed(value: Any, previous: Any = "") -> Any:
        if isinstance(value, list):
            return [changed(each, before) for before, each in pairwise(["", *value])]
        return change(value, str(previous)) if isinstance(value, str) else value

    return {name: changed(value) for name, value in address.items()}


def _key_spans(text: str, previous: str, known_secrets: Collection[str]) -> list[Span]:
    spans = secret_spans(text)
    if re.fullmatch(r"--?[\w.-]+", previous) and not text.startswith("--"):
        spans += value_span(previous, text)
    if (text.startswith("--") or previous in FLAGS_BEFORE_A_NAME) and (named := NAMED_ARGUMENT.fullmatch(text)):
        spans += [(named.start(2) + start, len(text)) for start, _ in value_span(named[1], named[2])]
    for secret in known_secrets:
        spans += [found.span() for found in re.finditer(re.escape(secret), text)]
    masks = [found.span() for found in re.finditer(MASK, text)]
    return sorted([*masks, *(span for span in _merged(spans) if MASK[0] not in text[slice(*span)])])


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged
