"""A policy's `known_targets`: patterns for addresses that count as named."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import regex
from django.core.exceptions import ValidationError

from primer_site.core.runtime.time_limits import OutOfTime, seconds_left
from toolsets.contract import ANY_CALL
from toolsets.guard import addresses
from toolsets.guard.addresses import Address, Kind

MAX_PATTERNS = 200
MAX_PATTERN_LENGTH = 500
MAX_STARS = 3
# Stands in for * while a pattern is read as an address.
_STAR = "anyanyany"
# A path that climbs, or a second address that a reader would split off, as in Markdown's [one](two).
_LEADS_ELSEWHERE = re.compile(r"([/\\]|%2F|%5C)\.\.|.://|www\.|\]\(|[,;|].*(@|\.\w+/)", re.IGNORECASE)


def is_known(address: Address, patterns: Sequence[str]) -> bool:
    return any(_matches(pattern, address) for pattern in patterns)


def _matches(pattern: str, address: Address) -> bool:
    if pattern == ANY_CALL:
        return True
    kind, compiled = _compiled(pattern)
    if kind == address.kind == Kind.LINK and "*" in pattern and _LEADS_ELSEWHERE.search(_parts(address)[2]):
        return False
    # A site's bare name is read as words, and may be given to an argument that takes a link.
    if kind != address.kind and (kind, address.kind, "*" in pattern) != (Kind.WORDS, Kind.LINK, False):
        return False
    try:
        return bool(compiled.fullmatch(address.key, timeout=seconds_left()))
    except TimeoutError:
        raise OutOfTime from None


@lru_cache(maxsize=2_000)
def _compiled(pattern: str) -> tuple[Kind, Any]:
    read = addresses.whole_address(pattern.replace("*", _STAR))
    if read.kind == Kind.WORDS:
        return read.kind, regex.compile(re.escape(read.key).replace(_STAR, r"[\w.-]*"))
    name, host, rest = _parts(read)
    host = re.escape(host).replace(_STAR, r"[\w-]+(?:\.[\w-]+)*")
    # `site/*` covers the site's front page too, whose key has no slash.
    ending = r"(?:[/?#].*)?" if rest.endswith(f"/{_STAR}") else ""
    rest = re.escape(rest.removesuffix(f"/{_STAR}")).replace(_STAR, ".*") + ending
    return read.kind, regex.compile(re.escape(name).replace(_STAR, "[^@%!]*") + host + rest)


def _parts(address: Address) -> tuple[str, str, str]:
    """What comes before the host, the host, and what follows it."""
    if address.kind == Kind.MAIL:
        name, at, host = address.key.rpartition("@")
        return name + at, host, ""
    return re.fullmatch(r"([a-z0-9+.-]+://|)([^/?#]*)(.*)", address.key).groups()  # type: ignore[union-attr,return-value]


def cleaned(patterns: Any) -> list[str]:
    """Raises a ValidationError that names each bad pattern."""
    if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
        raise ValidationError('Give a list of patterns, such as ["*@acme.com"].')
    if len(patterns) > MAX_PATTERNS:
        raise ValidationError(f"A policy may have {MAX_PATTERNS} known targets, and this one has {len(patterns)}.")
    patterns = list(dict.fromkeys(each.strip() for each in patterns if each.strip()))
    if problems := [f"{each[:80]}: {problem}" for each in patterns if (problem := problem_of(each))]:
        raise ValidationError(problems)
    return patterns


def problem_of(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_LENGTH or not pattern.isprintable():
        return f"A pattern has at most {MAX_PATTERN_LENGTH} characters, all of them visible."
    if pattern.count("*") > MAX_STARS:
        return f"A pattern has at most {MAX_STARS} stars."
    read = addresses.whole_address(pattern.replace("*", _STAR))
    if read.kind == Kind.WORDS:
        if re.fullmatch(r"@[\w-]+(\.[\w-]+)+", pattern):
            return f"For every address at that domain, write *{pattern}."
        if "," in pattern and "@" in pattern:
            return "Give each address as a pattern of its own."
    elif _STAR in _parts(read)[1].removeprefix(f"{_STAR}."):
        return "In a domain, * may only stand for subdomains, as in *.acme.com. Elsewhere it would match strangers'."
    return ""
