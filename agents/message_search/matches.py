"""The piece of a message that shows why a conversation was found."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Q

from agents.message_search.indexing import indexed_texts
from agents.message_search.models import WordList
from agents.message_search.words import UNSPACED, WORD, Term, words_in
from agents.runs.models import Message

BEFORE, LENGTH = 50, 180
READ_AT_ONCE = 100


@dataclass(frozen=True)
class Match:
    seq: int
    text: str
    terms: Sequence[Term]

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        """The text in order, each piece with whether it was searched for."""
        pieces, at = [], 0
        for start, end in _spans(self.text, self.terms):
            pieces += [(self.text[at:start], False), (self.text[start:end], True)]
            at = end
        return [*pieces, (self.text[at:], False)]


def matches_in(transcript_ids: Sequence[str], terms: Sequence[Term]) -> dict[str, Match]:
    matches = {}
    for at in range(0, len(transcript_ids), READ_AT_ONCE):
        lists = WordList.objects.filter(transcript__in=transcript_ids[at : at + READ_AT_ONCE])
        if best := [Q(transcript=each.transcript_id, seq=_best_seq(each, terms)) for each in lists]:
            for transcript_id, seq, text in indexed_texts(Message.objects.filter(Q(*best, _connector=Q.OR))):
                matches[transcript_id] = Match(seq, _excerpt(text, terms), terms)
    return matches


def _best_seq(found: WordList, terms: Sequence[Term]) -> int:
    """The message that is the newest to have most of the terms, and then the longest one. 0 if none has any."""
    seqs, weights = found.seqs.split(), Counter[int]()
    for term in terms:
        hits = re.finditer(f" {term.text}" + ("" if term.is_prefix else "(?![^ ])"), found.words)
        places = [found.words.count(" ", 0, hit.start()) for hit, _ in zip(hits, range(20), strict=False)]
        for seq in {int(seqs[place]) for place in places} - {0}:
            weights[seq] += 100 + len(term.text)
    return max(weights, key=lambda seq: (weights[seq], seq), default=0)


def _excerpt(text: str, terms: Sequence[Term]) -> str:
    longest = max(terms, key=lambda term: len(term.text))
    # Most words are written as they were searched for, which is far quicker to find.
    plain = re.search(rf"(?<![^\W_]){longest.text}", text, re.IGNORECASE)
    at = plain.start() if plain else next(_spans(text, terms), (0, 0))[0]
    start = 0 if at <= BEFORE else text.find(" ", at - BEFORE, at) + 1 or at - BEFORE
    piece = " ".join(text[start : start + LENGTH].split())
    return f"{'…' * bool(start)}{piece}{'…' * (start + LENGTH < len(text))}"


def _spans(text: str, terms: Sequence[Term]) -> Iterator[tuple[int, int]]:
    pairs = [term.text for term in terms if UNSPACED.match(term.text)]
    for word in WORD.finditer(text):
        if not UNSPACED.match(word[0]):
            if any(term.matches(each) for each in words_in(word[0]) for term in terms):
                yield word.span()
        elif pairs:
            yield from (hit.span() for hit in re.compile(f"({'|'.join(pairs)})+").finditer(text, *word.span()))
