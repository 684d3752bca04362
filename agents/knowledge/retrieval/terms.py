"""The terms by which a passage is found. Each is stored as a number, with how often it occurs."""

import unicodedata
from collections import Counter
from zlib import crc32

import numpy as np
import regex
from Stemmer import Stemmer

from toolsets.search.keywords import STOP_WORDS, stems_in

STORED = np.dtype([("term", "<u4"), ("count", "u1")])
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]{2,}")
# Such as ERR-4012 or v2.3.1, which also count as one term.
JOINED = regex.compile(r"(?<![\p{Latin}\p{N}])[\p{Latin}\p{N}]++(?:[\p{Pd}_./][\p{Latin}\p{N}]++)++")
LATIN_ACCENT = regex.compile(r"(?<=[a-zA-Z])\p{Mn}+|\u00ad")
# Such as IT or US, which would be dropped as common words.
CAPITALS = regex.compile(r"\b[A-Z]{2,3}\b")
# The stemmer knows only English. In other languages, a word's two ends find its other forms and its compounds.
PART_LENGTH = 6
PART = "^"


def terms_in(text: str) -> Counter[str]:
    if not text.isascii():
        text = unicodedata.normalize("NFC", LATIN_ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    stems = stems_in(text, Stemmer("english", 0))
    long = (stem for stem in stems if len(stem) >= PART_LENGTH and stem.isalpha())
    parts = [PART + part for stem in long for part in {stem[:PART_LENGTH], stem[-PART_LENGTH:]}]
    stems += [word for word in CAPITALS.findall(text) if word.lower() in STOP_WORDS]
    codes = [
        "".join(filter(str.isalnum, word)).casefold() for word in JOINED.findall(text) if regex.search(r"\d", word)
    ]
    pairs = [run[at : at + 2] for run in UNSPACED.findall(text) for at in range(len(run) - 1)]
    return Counter([*stems, *parts, *codes, *pairs])


def number_of(term: str) -> int:
    return crc32(term.encode())


def packed(text: str) -> bytes:
    counts = {number_of(term): min(count, 255) for term, count in terms_in(text).items()}
    return np.array(list(counts.items()), STORED).tobytes()
