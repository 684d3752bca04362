"""Numbering what a run retrieves, and finding those numbers in its answers."""

import re
from collections.abc import Sequence
from typing import Any

from django.db.models import Max

from agents.knowledge.models import Citation
from agents.providers.adapters.common.assembling import CODE
from agents.runs.models import Run
from agents.runs.state.tree import Tree, locked
from primer_site.core.markdown import CITATION

MOST_IN_AN_ANSWER = 200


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
    numbers = list(dict.fromkeys(map(int, re.findall(r"\d+", marks))))[:MOST_IN_AN_ANSWER]
    return [
        {
            **{"number": each.number, "collection": each.collection_id, "document": each.path, "page": each.page},
            **{"quote": each.quote, "url": each.get_absolute_url()},
        }
        for each in Citation.objects.filter(home=tree.home.id, number__in=numbers).order_by("number")
    ]
