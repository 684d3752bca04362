"""Joining keywords and meaning into one order. Only the passages that are searched count, also for a term's rarity."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.knowledge.retrieval.segments import Segment
from agents.knowledge.retrieval.terms import PART, number_of, terms_in
from toolsets.search.keywords import K1, B
from toolsets.search.ranking import LEAST_SIMILARITY

# From each segment, these many go on to be scored exactly.
BEST_BY_KEYWORD, BEST_BY_SIGNS = 100, 400
# On SciFact's training claims, other values near these move nDCG@10 by less than 0.005.
PART_WEIGHT = 0.2
MEANING_WEIGHT = 0.5
# For a passage that holds all of the query. It puts an exact code above passages that only mean much the same.
WHOLE_MATCH_BONUS = 0.5


class Searched(NamedTuple):
    segment: Segment
    # False for the passages of a document that has since been replaced or deleted.
    is_live: np.ndarray


def best_passages(
    searched: Sequence[Searched], query: str, vector: np.ndarray | None, limit: int
) -> list[tuple[int, float]]:
    """The id and score of each, best first. With no vector, it goes by keyword alone."""
    if not any(is_live.any() for _, is_live in searched):
        return []
    columns = []
    for (segment, is_live), (by_keyword, held) in zip(searched, _keyword_scores(searched, query), strict=True):
        places, similar = _highest(by_keyword, max(BEST_BY_KEYWORD, limit)), None
        if vector is not None:
            places = np.union1d(places, _highest(segment.closeness(vector) * is_live, BEST_BY_SIGNS))
            similar = segment.similarities(places, vector)
        unknown = np.full(len(places), np.nan)
        columns.append((segment.ids[places], by_keyword[places], held[places], unknown if similar is None else similar))
    ids, by_keyword, held, similar = map(np.concatenate, zip(*columns, strict=True))
    is_hit = (by_keyword > 0) | (similar >= LEAST_SIMILARITY)
    by_keyword = by_keyword / (by_keyword.max(initial=0) or 1)
    by_meaning = np.where(np.isnan(similar), by_keyword, _scaled(similar))
    scores = (1 - MEANING_WEIGHT) * by_keyword + MEANING_WEIGHT * by_meaning + WHOLE_MATCH_BONUS * held**4
    best = np.lexsort((ids, -scores))
    return [(int(ids[at]), float(scores[at] / (1 + WHOLE_MATCH_BONUS))) for at in best[is_hit[best]][:limit]]


def _keyword_scores(searched: Sequence[Searched], query: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each segment's passages: BM25, and the share of the query's weight that each holds."""
    count = sum(int(is_live.sum()) for _, is_live in searched)
    usual_length = max(sum(float(segment.lengths @ is_live) for segment, is_live in searched) / count, 1)
    scores, held = ([np.zeros(len(is_live), np.float32) for _, is_live in searched] for _ in range(2))
    whole = 0.0
    for term in terms_in(query):
        found = [segment.holding(number_of(term)) for segment, _ in searched]
        holders = sum(int(each.is_live[places].sum()) for each, (places, _) in zip(searched, found, strict=True))
        weight = math.log(1 + (count - holders + 0.5) / (holders + 0.5)) * (PART_WEIGHT if term[0] == PART else 1)
        # A word that no passage has tells none apart.
        whole += weight if holders else weight / 4
        for (segment, _), (places, counts), score, share in zip(searched, found, scores, held, strict=True):
            damping = K1 * (1 - B + B * segment.lengths[places] / usual_length)
            score[places] += weight * counts * (K1 + 1) / (counts + damping)
            share[places] += weight
    return [
        (score * each.is_live, share / (whole or 1)) for each, score, share in zip(searched, scores, held, strict=True)
    ]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    places = np.flatnonzero(values)
    return places if len(places) <= count else places[np.argpartition(-values[places], count)[:count]]


def _scaled(similar: np.ndarray) -> np.ndarray:
    """From 0 to 1, since models differ in the range that they use."""
    known = similar[~np.isnan(similar)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    # Among a few passages, the least alike may still be a good match.
    low = min(low, high - 0.2)
    return (similar - low) / (high - low)
