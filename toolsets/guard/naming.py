"""Whether a value stands whole in a text. Each text is indexed once, so a check reads little however long a chat is."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote
from zlib import crc32

from primer_site.core.text import storable
from toolsets.guard.addresses import LETTER, UNSPACED, Address, fold, in_incoming_text, unescaped

_WORD = re.compile(rf"{LETTER}+|[{UNSPACED}]")
# "bob" is part of something longer in bob@acme.com, bob.smith and team/bob.
_JOINS = r"[.@/\\+-]"
_JOINED_BEFORE = re.compile(rf"{LETTER}{_JOINS}?\Z")
_JOINED_AFTER = re.compile(rf"{_JOINS}?{LETTER}")
# An account or a phone number, which people write in groups.
_LONG_NUMBER = re.compile(r"\+?[a-z0-9 ().-]{7,42}")
_BETWEEN_GROUPS = r"[ ().-]"
LEAST_DIGITS = 7


@dataclass(frozen=True)
class Index:
    # The key of each link and mail address, between line breaks.
    keys: str
    # Four characters for each different word.
    digests: str = ""
    text: str = ""
    # The arguments of the call that returned the text. What stands in them came from the model, and names nothing.
    echo: str = ""


def index_text(text: str, echo: str = "") -> Index:
    plain, plain_echo = storable(_plain(text)), storable(_plain(unquote(echo)))
    keys = {key for key in in_incoming_text(text) - in_incoming_text(echo) if key.lower() not in plain_echo}
    distinct = _WORD.findall(" ".join(set(plain.split())))
    return Index(as_keys(keys), _digests(set(distinct)), plain, plain_echo)


def as_keys(keys: Iterable[str]) -> str:
    return "".join(f"\n{key}" for key in sorted(keys)) + "\n"


def has_key(keys: str, address: Address) -> bool:
    return f"\n{address.key}\n" in keys


def _plain(text: str) -> str:
    return " ".join(fold(unescaped(text)).split())


def _digests(words: Iterable[str]) -> str:
    return b64encode(b"".join([crc32(word.encode()).to_bytes(4)[1:] for word in words])).decode()


def digests_needed(address: Address) -> list[str]:
    """A text can name the value only if its index has all of these. A number may be grouped, so none is needed."""
    return [] if _is_long_number(address.key) else [_digests([word]) for word in _WORD.findall(address.key)[:20]]


def names(text: str, echo: str, address: Address) -> bool:
    """For a value that is no link or mail address. `text` and `echo` are those of an Index."""
    pattern = _pattern(address.key)
    if re.search(pattern, echo):
        return False
    return any(
        not _JOINED_BEFORE.search(text, max(found.start() - 2, 0), found.start())
        and not _JOINED_AFTER.match(text, found.end())
        for found in re.finditer(pattern, text)
    )


def _is_long_number(key: str) -> bool:
    return bool(_LONG_NUMBER.fullmatch(key)) and sum(map(str.isdigit, key)) >= LEAST_DIGITS


def _pattern(key: str) -> str:
    if not _is_long_number(key):
        return re.escape(key)
    return f"{_BETWEEN_GROUPS}{{0,2}}".join(map(re.escape, re.sub(_BETWEEN_GROUPS, "", key)))
