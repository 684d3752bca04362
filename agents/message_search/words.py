"""From text to the words that are indexed and searched for. Both databases get the same ones."""

import re
import unicodedata
from dataclasses import dataclass

import regex

MAX_WORD_LENGTH = 40
MAX_TERMS = 12
# A shorter word must stand whole, since too many begin with it.
SHORTEST_PREFIX = 3

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
UNSPACED = regex.compile(f"[{_UNSPACED}]+")
WORD = regex.compile(rf"(?V1)[{_UNSPACED}]+|[[\p{{L}}\p{{M}}\p{{N}}\xad]--[{_UNSPACED}]]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
# With the soft hyphen, and the vowel marks of Hebrew and Arabic, which most writers leave out.
_ACCENTS = regex.compile(r"(?V1)[\xad\u0300-\u036f\ufe0f[\p{Mn}&&[\u0590-\u06ff]]]")
# Unicode does not split these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
# A Korean word often has one or two syllables, and is written together with its ending.
_HANGUL = regex.compile(r"\p{Hangul}")


@dataclass(frozen=True)
class Term:
    text: str
    is_prefix: bool

    def matches(self, word: str) -> bool:
        return word.startswith(self.text) if self.is_prefix else word == self.text


def words_in(text: str) -> list[str]:
    """Without case or accents. A script that has no spaces gives each character with the one after it."""
    if text.isascii():
        return [word[:MAX_WORD_LENGTH] for word in _ASCII_WORD.findall(text.lower())]
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    words = []
    for word in WORD.findall(plain.translate(_PLAIN_LETTERS)):
        words += [word[at : at + 2] for at in range(len(word))] if UNSPACED.match(word) else [word[:MAX_WORD_LENGTH]]
    return words


def endings_in(title: str) -> list[str]:
    """With these in the index, any part of a title's word finds it."""
    return [word[at:] for word in words_in(title) for at in range(max(len(word) - SHORTEST_PREFIX, 0) + 1)]


def terms_of(query: str) -> list[Term]:
    words = list(dict.fromkeys(words_in(query)))[:MAX_TERMS]
    return [
        Term(word, len(word) >= SHORTEST_PREFIX or bool(UNSPACED.match(word) or _HANGUL.match(word))) for word in words
    ]
