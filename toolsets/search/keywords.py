"""BM25 over the stems of words."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import regex
from Stemmer import Stemmer

K1, B = 1.2, 0.75
SHORTEST_PREFIX = 3
MAX_COMPLETIONS = 20
CAMEL_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu}\p{Ll})")
# Scripts that are written without spaces are matched by the character.
WORD = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}]|[[\p{L}\p{M}\p{N}]--\p{Han}--\p{Hiragana}--\p{Katakana}]+"
)
FILLERS = (
    "a about an and any are as at be by can d do does for from has have how i if in into is it its ll m me my need of "
    "on or our please re s so some t that the their them they this to us ve want was we what when which who will with "
    "you your"
)
STOP_WORDS = frozenset(FILLERS.split())


def stems_in(text: str, stemmer: Stemmer) -> list[str]:
    """`getWeather` is found by its parts, and `GitHub` also as a whole."""
    words = []
    for word in WORD.findall(text):
        parts = [] if word[1:].islower() else CAMEL_HUMP.split(word)
        words += [word, *parts] if len(parts) > 1 else [word]
    return stemmer.stemWords([word for word in map(str.casefold, words) if word not in STOP_WORDS])


class Keywords:
    def __init__(self, texts: Sequence[str]) -> None:
        # It is not safe in two threads at once. Building is over before the loop's thread scores.
        self.stemmer = Stemmer("english")
        self.size = len(texts)
        documents = [stems_in(text, self.stemmer) for text in texts]
        lengths = np.array([len(stems) for stems in documents], np.float32)
        damping = K1 * (1 - B + B * lengths * self.size / max(lengths.sum(), 1))
        places = defaultdict(list)
        for position, stems in enumerate(documents):
            for stem, count in Counter(stems).items():
                places[stem].append((position, count))
        self.postings = {}
        for stem, found in places.items():
            positions, counts = np.array(found).T
            self.postings[stem] = positions, (counts * (K1 + 1) / (counts + damping[positions])).astype(np.float32)
        self.vocabulary = sorted(self.postings)

    def scores(self, query: str) -> np.ndarray:
        """About 1 for a text of usual length that has each word of the query, and 0 for one that has none."""
        scores, whole = np.zeros(self.size, np.float32), 0.0
        for stem in set(stems_in(query, self.stemmer)):
            postings = [self.postings[each] for each in self.spellings(stem)]
            rarity = self.rarity(max((len(positions) for positions, _ in postings), default=0))
            whole += rarity
            for positions, weights in postings:
                scores[positions] += rarity * weights
        return scores / (whole or 1)

    def rarity(self, holders: int) -> float:
        return math.log(1 + (self.size - holders + 0.5) / (holders + 0.5))

    def spellings(self, stem: str) -> list[str]:
        """A word that no text has may be half typed."""
        if stem in self.postings:
            return [stem]
        if len(stem) < SHORTEST_PREFIX:
            return []
        first = bisect_left(self.vocabulary, stem)
        return list(takewhile(lambda each: each.startswith(stem), self.vocabulary[first : first + MAX_COMPLETIONS]))
