from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from django.db.models import QuerySet
from django.db.models.functions import Length, Substr
from pydantic import Field

from agents.knowledge import hits, limits
from agents.knowledge.citations import (
    HOW_TO_CITE,
    count_that_fit,
    number_and_store,
    room_for_result,
    without_own_references,
)
from agents.knowledge.models import Citation, Collection, Edition
from agents.models import AgentVersion
from agents.runs.models import Run
from agents.runs.prompt.excerpts import start_within
from primer_site.core import access
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import estimate_tokens
from toolsets.contract import CallContext, Result, Tool, ToolError
from toolsets.functions import FunctionToolset

READ_AT_ONCE = 12_000

CollectionId = Annotated[str, Field(max_length=63, description="A collection's id.")]


class KnowledgeToolset(FunctionToolset):
    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        """The search says which collections this caller gets, and names no other."""
        run = Run.objects.filter(id=context.run_id).first() if context.run_id else None
        lines = [f"- {each.id}: {each.description}".rstrip(": ") for each in _open_to(run)] if run else []
        listed = "\n".join(["\nThe collections:", *lines]) if lines else ""
        return [
            replace(tool, description=tool.description + listed) if tool.name == "search" else tool
            for tool in self.tools()
        ]


toolset = KnowledgeToolset("knowledge", acts=False, targets=(), stays_inside=True, trusted=True)


def _open_to(run: Run, only: str | None = None) -> QuerySet[Collection]:
    """Its agent's. Whoever fired or steered the run must be let in too."""
    rows = Collection.objects.filter(id=only) if only else Collection.objects.all()
    if run.version_id:
        rows = rows.filter(id__in=AgentVersion.objects.values_list("collections", flat=True).get(id=run.version_id))
    else:
        # Any operator can edit a graph's tool node, and read what it found for a trigger.
        rows = rows.filter(groups=[])
    for user in User.objects.filter(id__in=[run.user_id, *run.home.requesters]):
        rows = access.restrict(rows, user, access.USE)
    return rows


def _require_open(context: CallContext, only: str | None) -> tuple[Run, list[str]]:
    run = Run.objects.select_related("home").get(id=context.run_id)
    if not (ids := list(_open_to(run, only).values_list("id", flat=True))):
        raise ToolError("There is no such collection here." if only else "There is no collection to search here.")
    return run, ids


def _shown(citation: Citation, heading: str) -> str:
    place = f"[{citation.number}] {citation.path}, page {citation.page}, in {citation.collection_id}"
    return "\n".join(filter(None, [place, heading, without_own_references(citation.quote)]))


def _as_result(run: Run, context: CallContext, found: list[tuple[Citation, str]], ending: str = "") -> Result:
    """Each citation comes with the headings that it stands under."""
    number_and_store(run, context.call_id, [citation for citation, _ in found])
    parts = [_shown(*each) for each in found]
    sources = Collection.objects.filter(id__in={each.collection_id for each, _ in found})
    text = "\n\n".join(filter(None, [*parts, ending, HOW_TO_CITE]))
    return Result(text, is_trusted=all(each.is_trusted for each in sources))


@toolset.tool(in_order=True, safe_to_repeat=True)
async def search(
    context: CallContext,
    query: Annotated[str, Field(min_length=1, max_length=limits.MAX_QUERY_LENGTH, description="Words or a question.")],
    collection: CollectionId | None = None,
) -> Result:
    """Search the team's documents, and get the passages that match best, each with a number to cite it by."""
    run, ids = await db(_require_open, context, collection)
    best, _ = await hits.search({"collection_ids": ids, "query": query, "limit": hits.HITS_FOR_AGENTS})
    return await db(_found, run, context, best)


def _found(run: Run, context: CallContext, best: list[tuple[int, float]]) -> Result:
    passages = [hit.passage for hit in hits.hits_among(_open_to(run), best)]
    found = [(_citation(each.edition, each.page, each.start, each.text), each.heading) for each in passages]
    found = found[: count_that_fit(run, (estimate_tokens(_shown(*each)) for each in found))]
    return _as_result(run, context, found) if found else Result("No passage matches. Try other words.")


def _citation(edition: Edition, page: int, start: int, quote: str) -> Citation:
    place = {"collection_id": edition.document.collection_id, "path": edition.document.path, "page": page}
    return Citation(edition=edition, start=start, quote=quote, **place)


@toolset.tool(in_order=True, safe_to_repeat=True)
def read(
    context: CallContext,
    collection: CollectionId,
    document: Annotated[str, Field(max_length=limits.MAX_PATH_LENGTH, description="Its path, as a search gave it.")],
    page: Annotated[int, Field(ge=1, le=10**6)] = 1,
    offset: Annotated[int, Field(ge=0, le=10**9, description="Characters to skip, as a cut result says.")] = 0,
) -> Result:
    """Read one page of a document."""
    run, ids = _require_open(context, collection)
    editions = Edition.objects.filter(document__collection__in=ids, document__path=document, is_live=True)
    if (edition := editions.select_related("document").first()) is None:
        raise ToolError(f"There is no document {document} in {collection}.")
    part, pages = Substr("text", offset + 1, READ_AT_ONCE), edition.document.pages
    if (found := edition.pages.filter(number=page).values_list(part, Length("text")).first()) is None:
        raise ToolError(f"{document} has no page {page}. Its last is {pages}.")
    text, length = found
    text = start_within(text, room_for_result(run) - estimate_tokens(document), min_length=100)
    end = offset + len(text)
    ending = f"This is page {page} of {pages}."
    if end < length:
        ending += f" For the rest of it, read with offset={end}."
    return _as_result(run, context, [(_citation(edition, page, offset, text), "")], ending)
