"""Numbering what a run retrieves, and finding those numbers in its answers."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from django.db.models import Max

from agents.knowledge.models import Citation
from agents.providers.adapters.common.assembling import CODE
from agents.runs.calls.results import tokens_per_result
from agents.runs.models import Run
from agents.runs.state.tree import Tree, locked
from primer_site.core.markdown import CITATION

MAX_IN_AN_ANSWER = 200
TOKENS_OF_NOTES = 100
# A document's own [3] would pass for one of our numbers. In code, and after a name, it is an index.
OWN_REFERENCE = re.compile(rf"{CODE.pattern}|(?<![\w\])=])(?<!= )(?P<marks>(?:\[[1-9][0-9]{{0,2}}\])+)", re.DOTALL)
ROUND_BRACKETS = str.maketrans("[]", "()")
HOW_TO_CITE = "Cite what you use by its number in square brackets, right after the statement."


def without_own_references(text: str) -> str:
    return OWN_REFERENCE.sub(lambda found: found[0].translate(ROUND_BRACKETS) if found["marks"] else found[0], text)


def room_for_result(run: Run) -> int:
    """The tokens that reach the model uncut. It must not be able to cite what it was not sent."""
    return max(int(tokens_per_result(run)) - TOKENS_OF_NOTES, 100)


def count_that_fit(run: Run, tokens_of_each: Iterable[int]) -> int:
    """How many passages to put in a result, which is one at least."""
    room = room_for_result(run)
    return max(sum(size <= room for size in accumulate(tokens + 2 for tokens in tokens_of_each)), 1)


def number_and_store(run: Run, call_id: str, citations: Sequence[Citation]) -> None:
    """Numbers run through the whole conversation, so that an agent can pass on what its subagent cited."""
    with locked(run.home_id):
        retrieved = Citation.objects.filter(home=run.home_id)
        last = retrieved.aggregate(last=Max("number", default=0))["last"]
        # An earlier try at this call may have stored some, whose result no model saw.
        retrieved.filter(call_id=call_id).delete()
        for number, citation in enumerate(citations, last + 1):
            citation.home_id, citation.call_id, citation.number = run.home_id, call_id, number
        Citation.objects.bulk_create(citations)


def cited_in(tree: Tree, text: str) -> list[dict[str, Any]]:
    if not CITATION.search(text):
        return []
    marks = " ".join(found[0] for found in CITATION.finditer(CODE.sub("", text)))
    numbers = list(dict.fromkeys(map(int, re.findall(r"\d+", marks))))[:MAX_IN_AN_ANSWER]
    return [
        _as_cited(each) for each in Citation.objects.filter(home=tree.home.id, number__in=numbers).order_by("number")
    ]


def _as_cited(citation: Citation) -> dict[str, Any]:
    return {
        "number": citation.number,
        "collection": citation.collection_id,
        "document": citation.url or citation.path,
        "page": citation.page,
        "quote": citation.quote,
        "url": citation.get_absolute_url(),
    } | ({"title": citation.path} if citation.url else {})
