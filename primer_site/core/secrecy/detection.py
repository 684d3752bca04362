"""Telling secrets from plain settings, by their names and their shapes. In doubt, a value is a secret."""

import html
import json
import os
import re
from base64 import b64decode
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote, unquote

Span = tuple[int, int]

HIDDEN = "[hidden]"
# Hiding a shorter value would only garble the text around it.
MIN_SECRET_LENGTH = 4
# Below this, a secret is hidden only where it stands alone.
MIN_LENGTH_INSIDE_WORDS = 6

SECRET_WORD = re.compile(
    r"\w*(key|token|secret|password|passwd|passphrase|passcode|credential|cookie)s?\d*"
    r"|pass|pwd?|pat|pin|psk|otp|auth|authorization|creds?|bearer|jwt|sig|signature|hmac|salt|seed|session|license"
)
# Before "key" or "tokens", these make it an identifier or a count.
HARMLESS_PREFIX = re.compile(r"project|space|issue|public|primary|partition|sort|max|min|num|no")
# A name that ends in one of these says something about a secret, or has nothing to do with one.
SETTING_WORD = re.compile(
    r"ids?|region|zone|host|hostname|port|domain|url|uri|endpoint|path|file|dir|root|name|user|username|email|mode|type"
    r"|method|level|env|stage|version|model|project|org|team|tenant|account|workspace|bucket|database|schema|namespace"
    r"|channel|branch|repo|header|scopes?|enabled|timeout|ttl|limit|lang|locale|tz|agent|accept|origin"
)
SWITCHES = frozenset({"true", "false", "yes", "no", "on", "off", "0", "1", "none", "null", "basic", "bearer", "oauth"})

VENDOR_KEY = re.compile(
    r"(?<![\w-])(?:(?:[sr]k|xox[a-z]|xapp|glpat|gh[pousr]|github_pat|hf|gsk|xai|sbp|ntn|tvly|pplx|whsec|lin_api)[-_]"
    r"(?=[\w-]*[0-9A-Z])[\w-]{8,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]*)"
)
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
URL = re.compile(r"(?<![\w+.-])[a-zA-Z][\w+.-]*://(?:(?P<login>[^\s/]*)@)?(?P<host>[^\s/?#\"']*)")
# As in user:password@host, and not in image:tag@sha256:digest.
BARE_LOGIN = re.compile(r"[\w.-]+:([^\s/@]+)@(?!sha256:)[a-zA-Z(]")
# NAME=value, --name value, "name": "value" and Name: Bearer value.
LABEL = re.compile(r"(?<![\w/-])(?P<name>[\w-]+)(?:[\"']?\s*(?P<sign>=|:(?!//))\s*|(?<=\w) +(?!-))")
SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
VALUE = re.compile(r"\"((?:[^\"\\]|\\.)*)\"|'([^']*)'|([^\s\"'&;]+)")
TOKEN = re.compile(r"\w[\w+-]*={0,2}", re.ASCII)
BASE64 = re.compile(r"[A-Za-z0-9+/]{32,}={0,2}")
PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]{6}", re.IGNORECASE)
VARIABLE = re.compile(r"\$\{\w+\}|\$[A-Z_]+")
PATH = re.compile(r"(--?[\w-]+=)?(/|\.\.?/|~/)[^\s=?]*")


class Scrubber:
    """Replaces secrets in a text, also where they are escaped for JSON, HTML or a URL."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in secrets
            for part in _parts_of(secret)
            if len(part) >= MIN_SECRET_LENGTH
            for spelling in (
                part,
                json.dumps(part)[1:-1],
                json.dumps(part, ensure_ascii=False)[1:-1],
                quote(part, safe=""),
                quote(part),
            )
        }
        patterns = [
            _pattern(each) if len(each) >= MIN_LENGTH_INSIDE_WORDS else rf"(?<![^\W_]){_pattern(each)}(?![^\W_])"
            for each in sorted(spellings, key=len, reverse=True)
        ]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self._pattern else text


def _pattern(secret: str) -> str:
    """Each encoder escapes other signs: PHP only /, .NET only +, and Gson only =."""
    return "".join(_escapes(each) if each in "/+=&'<>\"" else re.escape(each) for each in secret)


def _escapes(sign: str) -> str:
    code = ord(sign)
    spellings = (f"\\u{code:04x}", f"%{code:x}", f"&#x{code:x};", f"&#{code};", html.escape(sign), f"\\{sign}", sign)
    return f"(?i:{'|'.join(map(re.escape, dict.fromkeys(spellings)))})"


def names_a_secret(name: str) -> bool:
    """True of API_KEY and --token, and not of API_KEY_FILE."""
    return _mentions_a_secret(name) and not _ends_as_a_setting(name)


def secrets_in_setting(name: str, value: str) -> set[str]:
    """What must stay hidden of an environment variable or a header: all of it, parts of it, or nothing."""
    if not value.strip() or value.lower() in SWITCHES or (value.startswith("/") and os.path.lexists(value)):
        return set()
    parts = {value[start:end] for start, end in spans_in_setting(name, value)}
    has_structure = any([*_labelled(value), *_logins(value)])
    if names_a_secret(name) or not (_names_a_setting(name) or has_structure or _reads_as_words(value)):
        parts.add(value)
    return {part for secret in parts for part in _parts_of(secret)}


def spans_in_setting(name: str, value: str) -> list[Span]:
    """Where a named value clearly holds a key."""
    # An id often looks random, and is needed whole.
    is_id = _names_a_setting(name) and not URL.search(value)
    return [*value_span(name, value), *secret_spans(value, by_randomness=not is_id)]


def secret_spans(text: str, *, by_randomness: bool = True) -> list[Span]:
    """Where the keys are in a URL, a command's argument or other text. Spans may overlap."""
    spans = [*_labelled(text), *_logins(text), *(found.span() for found in VENDOR_KEY.finditer(text))]
    return sorted([*spans, *(_random(text) if by_randomness else ())])


def value_span(name: str, value: str) -> list[Span]:
    """The span of a value whose name stands apart from it, if that name makes it a secret."""
    if not value or not names_a_secret(name) or value.lower() in SWITCHES or PATH.fullmatch(value):
        return []
    start = scheme.end() if (scheme := SCHEME.match(value)) else 0
    return [] if VARIABLE.fullmatch(value, start) else [(start, len(value))]


def _parts_of(secret: str) -> set[str]:
    """A server may repeat one line of a key, one of several keys, or a token without its "Bearer"."""
    parts = {secret, SCHEME.sub("", secret), *map(str.strip, re.split(r"[\n,]", secret))}
    parts |= {part for part in re.split(r"[\s,;:=]+", secret) if not _reads_as_words(part)}
    parts |= {secret[start:end] for start, end in secret_spans(secret)}
    with suppress(ValueError):
        parts.add(b64decode(SCHEME.sub("", secret), validate=True).decode().partition(":")[2])
    return (parts | set(map(unquote, parts))) - {""}


def _names_a_setting(name: str) -> bool:
    return _ends_as_a_setting(name) and not _mentions_a_secret(name)


def _mentions_a_secret(name: str) -> bool:
    pairs = pairwise(["", *_words(name)])
    return any(SECRET_WORD.fullmatch(word) and not HARMLESS_PREFIX.fullmatch(before) for before, word in pairs)


def _ends_as_a_setting(name: str) -> bool:
    return any(SETTING_WORD.fullmatch(word) for word in _words(name)[-1:])


def _words(name: str) -> list[str]:
    return [piece.lower() for piece in PIECE.findall(name) if not piece.isdecimal()]


def _labelled(text: str) -> Iterator[Span]:
    hosts, read_until = [url.span() for url in URL.finditer(text)], 0
    for label in LABEL.finditer(text):
        is_label = label["sign"] or label["name"].startswith("--") or label["name"].lower() == "bearer"
        if (
            label.start() < read_until
            or not is_label
            or not names_a_secret(label["name"])
            or _is_inside(label.start(), hosts)
        ):
            continue
        start = scheme.end() if (scheme := SCHEME.match(text, label.end())) else label.end()
        if value := VALUE.match(text, start):
            offset, read_until = value.start(group := value.lastindex or 0), value.end()
            yield from ((offset + first, offset + last) for first, last in value_span(label["name"], value[group]))


def _logins(text: str) -> Iterator[Span]:
    if bare := BARE_LOGIN.match(text):
        yield bare.span(1)
    for url in URL.finditer(text):
        user, _, password = (url["login"] or "").partition(":")
        if password:
            yield url.end("login") - len(password), url.end("login")
        if _looks_random(user):
            yield url.start("login"), url.start("login") + len(user)


def _random(text: str) -> Iterator[Span]:
    if BASE64.fullmatch(text) and _looks_random(max(text.split("/"), key=len) if text[0] == "/" else text):
        yield 0, len(text)
    elif not PATH.fullmatch(text):
        hosts = [url.span("host") for url in URL.finditer(text)]
        for token in TOKEN.finditer(text):
            is_digest = text.endswith(("@", "sha256:"), 0, token.start())
            if _looks_random(token[0]) and not is_digest and not _is_inside(token.start(), hosts):
                # Before a value, the sign belongs to the name.
                is_name = token[0].endswith("=") and text[token.end() : token.end() + 1].isalnum()
                yield token.start(), token.end() - is_name


def _is_inside(position: int, spans: list[Span]) -> bool:
    """The spans are in order."""
    before = bisect(spans, position, key=lambda span: span[0])
    return before > 0 and position < spans[before - 1][1]


def _looks_random(token: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]+", token)
    odd = [run for run in runs if not _is_wordlike(run) and not run.isdecimal()]
    return bool(UUID.search(token)) or (len(token) >= 16 and sum(map(len, odd)) >= 9)


def _reads_as_words(value: str) -> bool:
    """As europe-west4, Europe/London or a plain address does."""
    if URL.match(value) or (PATH.fullmatch(value) and not secret_spans(value)):
        return True
    runs = re.findall(r"[A-Za-z0-9]+", value)
    odd = [run for run in runs if not _is_wordlike(run) or len(run) >= 16]
    is_suspect = re.search(r"[!#$%^&*?~]|secret|passw|token", value, re.IGNORECASE) or secret_spans(value)
    return not is_suspect and sum(map(len, odd)) < 6


def _is_wordlike(run: str) -> bool:
    """A word, words in camel case, or a short number, perhaps with a few digits as in s3 or east1."""
    pieces = PIECE.findall(run)
    numbers = [piece for piece in pieces if piece.isdecimal()]
    if run.isdecimal():
        return len(run) <= 8
    if len(numbers) > 1 or any(len(number) > 2 for number in numbers):
        return False
    is_pronounceable = not any(NO_VOWEL.search(piece) or len(piece) > 22 for piece in pieces)
    return is_pronounceable and (len(run) <= 4 or len(run) / len(pieces) >= (3 if len(pieces) < 4 else 4))
