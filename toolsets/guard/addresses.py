"""Finding links and mail addresses in text, and comparing them as their receiver would."""

import html
import re
import string
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote, unquote

from primer_site.core.runtime.time_limits import seconds_left


class Kind(StrEnum):
    LINK = "link"
    MAIL = "mail"
    # Any other target, such as an account, a channel or a command.
    WORDS = "words"


@dataclass(frozen=True)
class Address:
    kind: Kind
    # As it was written.
    text: str
    # Equal for two spellings of one address. It holds no line break.
    key: str


# Scripts that are written without spaces end an address, as in 发给bob@acme.com.
UNSPACED = r"\u0e00-\u0e7f\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
LETTER = rf"[^\W{UNSPACED}]"
# Atomic groups, since Python before 3.11.5 mismatches a possessive repeat of a group.
_LABEL = rf"(?>(?:{LETTER}|[-\u0300-\u036f])+)"
_HOST = rf"{_LABEL}(?>(?:\.{_LABEL})+)"
_IN_LINK = r"[^\s<>\"`()\[\]{}。，、；！？「」（）“”]"  # noqa: RUF001
# A link ends at a bracket that it did not open, unless a host seems to follow.
_REST = rf"(?>(?:{_IN_LINK}++|[(\[{{](?:{_IN_LINK}*+[)\]}}])?|[)\]}}](?=[@.]\w)|。(?=[A-Za-z0-9]))*)"
_MAIL = rf"(?>(?:{LETTER}|[.%+'\u0300-\u036f-])+)@(?:{_HOST}|\[[\w.:]++\])"
_ADDRESS = re.compile(
    # It starts only where a word does, which keeps the search linear.
    rf"(?<!{LETTER})(?<![.%+\u0300-\u036f-])"
    rf"(?:(?P<link>(?:[a-z][a-z0-9+.-]{{0,30}}://(?=[\w\[%/])|https?:[/\\]*+(?=\w)|www\.(?=\w)){_REST})"
    rf"|(?<!\w')(?P<mail>{_MAIL})"
    rf"|(?P<host>{_HOST})(?:(?::\d++)?(?:/|[?#](?=\w)){_REST})?)",
    re.IGNORECASE,
)
# A word with none of these holds no address, however it is decoded.
_SIGN = re.compile(r"[@%&\\]|[.:]\S|[^\x00-\x7f]")
_WHOLE_MAIL = re.compile(rf"(?:mailto:)?({_MAIL})\.?", re.IGNORECASE)
_WHOLE_LINK = re.compile(rf"(?:[a-z][a-z0-9+.-]*://|www\.|{_HOST}(?::\d+)?/)\S*", re.IGNORECASE)
_LINK_PARTS = re.compile(r"(?:([a-z][a-z0-9+.-]*):(?=//)|(https?):)?[/\\]*([^/\\?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_IPV4 = re.compile(r"\d+(\.\d+){3}")
# No top-level domain has these names, so "Node.js/React" and "logo@2x.png" are not addresses.
_FILE_TYPES = frozenset("css csv gif html jpeg jpg js json jsx pdf png svg toml ts tsx txt xml yaml yml".split())  # noqa: SIM905
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt\"/]|&#?\w{1,10};")
_PERCENT = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
# Unicode's normal form or lower case would turn each of these into a plain letter that it only looks like.
_LOOK_ALIKES = {ord(each): f"\ufffd{ord(each):x}" for each in "\u212a\u2126\u212b\u0130"}


def fold(text: str) -> str:
    """Case does not count. Letters that only look alike stay different."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.translate(_LOOK_ALIKES)).lower()


def unescaped(text: str) -> str:
    """As a person would read JSON or HTML."""
    return _ESCAPE.sub(_unescape, text) if "\\" in text or "&" in text else text


def _unescape(found: re.Match[str]) -> str:
    escape = found[0]
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[1] == "u":
        letter = chr(int(escape[2:], 16))
        return letter if letter.isprintable() else " "
    return escape[1] if escape[1] in '"/' else " "


def link(text: str) -> Address:
    """http and https, `www.`, a default port and a last slash do not count. The rest of the path does, case and all."""
    scheme, _, authority, rest = _LINK_PARTS.fullmatch(text.strip()).groups("")  # type: ignore[union-attr]
    user, at, host = authority.rpartition("@")
    decoded = unquote(host)
    host = _host_key(re.sub(r":(80|443)$", "", decoded if decoded.isprintable() else host)).removeprefix("www.")
    rest = quote(_PERCENT.sub(_one_spelling, rest), string.punctuation)
    rest = re.sub(r"/(?=[?#]|$)", "", rest, count=1) if rest else rest
    prefix = "" if scheme.lower() in ("", "http", "https") else f"{scheme.lower()}://"
    return Address(Kind.LINK, text.strip(), " ".join(f"{prefix}{user}{at}{host}{rest}".split()))


def mail(text: str) -> Address:
    name, _, host = text.rpartition("@")
    return Address(Kind.MAIL, text, f"{fold(name)}@{_host_key(host)}")


def words(text: str) -> Address:
    """A channel or a user is the same with its # or @."""
    key = " ".join(fold(text).split())
    return Address(Kind.WORDS, text.strip(), key.lstrip("#@") or key)


def whole_address(text: str) -> Address:
    """What a text is, taken as one target."""
    text = text.strip()
    if found := _WHOLE_MAIL.fullmatch(text) or _WHOLE_MAIL.fullmatch(unquote(text)):
        return mail(found[1])
    return link(text) if _WHOLE_LINK.fullmatch(text) else words(text)


def _host_key(host: str) -> str:
    labels = fold(host).rstrip(".").split(".")
    for place, label in enumerate(labels):
        if label.startswith("xn--") and len(label) < 64:
            with suppress(UnicodeError):
                letters = label[4:].encode().decode("punycode")
                if letters.isprintable() and not letters.isascii():
                    labels[place] = letters
    return ".".join(labels)


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def _scan(text: str, bare_hosts: bool = False) -> Iterator[tuple[Address, int, int]]:
    at = 0
    while found := _ADDRESS.search(text, at):
        seconds_left()
        start, at = found.span()
        if found["mail"]:
            if _could_be_host(found["mail"].rpartition("@")[2]):
                yield mail(found["mail"].lstrip("'.-_").rstrip("_")), start, at
        elif found["link"] or _could_be_host(found["host"]):
            written = found[0].rstrip(".,;:!?'*_")
            if found["link"] or bare_hosts or len(written) > len(found["host"]):
                yield link(written), start, at


def _could_be_host(host: str) -> bool:
    ending = host.rpartition(".")[2].lower().rstrip("_")
    is_domain = len(ending) > 1 and (ending.isalpha() or ending.startswith("xn--")) and ending not in _FILE_TYPES
    return is_domain or host.startswith("[") or bool(_IPV4.fullmatch(host))


def in_outgoing_text(text: str) -> list[Address]:
    """What a receiver may find in an argument, also once it has decoded it."""
    if not _SIGN.search(text):
        return []
    text = " ".join(filter(_SIGN.search, dict.fromkeys(text.split())))
    found, between, at = [], [], 0
    for address, start, end in _scan(text):
        if address.kind == Kind.LINK:
            found.append(address)
            between.append(text[at:start])
            at = end
    rest = unescaped(unquote(" ".join([*between, text[at:]])))
    if not rest.isascii():
        visible = "".join(each for each in rest if unicodedata.category(each) != "Cf")
        rest = re.sub(r"。(?=[A-Za-z0-9])", ".", unicodedata.normalize("NFKC", visible))
    return found + [address for address, _, _ in _scan(rest)]


def in_incoming_text(text: str) -> set[str]:
    """The keys of the addresses that stand whole in what a person or a tool wrote. `acme.com` counts as a link."""
    keys: set[str] = set()
    for word in set(unescaped(text).split()):
        if "." in word.rstrip(".") or "://" in word or "@[" in word:
            # People leave out the space after a full stop, as in "see acme.com.They have".
            for reading in {word, re.sub(r"(?<=[a-z])\.[A-Z][a-z]+$", "", word)}:
                keys.update(address.key for address, _, _ in _scan(reading, bare_hosts=True))
    return keys
