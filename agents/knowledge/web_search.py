"""`web__search`. It lives beside the collections because its results share their numbering and citations."""

from typing import Annotated

from pydantic import Field

from agents.knowledge import citations
from agents.knowledge.models import Citation
from agents.runs.models import Run
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import estimate_tokens
from toolsets.contract import CallContext, Result, ToolError
from toolsets.functions import FunctionToolset
from toolsets.web.searching import MAX_QUERY_LENGTH, MAX_RESULTS, WebHit, search_web

DEFAULT_RESULTS = 6

toolset = FunctionToolset("web", acts=False, targets=())


@toolset.tool(in_order=True, safe_to_repeat=True)
async def search(
    context: CallContext,
    query: Annotated[str, Field(min_length=1, max_length=MAX_QUERY_LENGTH, description="A few words.")],
    limit: Annotated[
        int | None, Field(ge=1, description=f"How many results: {DEFAULT_RESULTS} if left out, at most {MAX_RESULTS}.")
    ] = None,
) -> Result:
    """Search the public web. Each result has a title, an address, an excerpt and a number to cite it by."""
    if not query.strip():
        raise ToolError("Give some words to search for.")
    if hits := await search_web(query.strip(), min(limit or DEFAULT_RESULTS, MAX_RESULTS)):
        return await db(_as_result, context, hits)
    return Result("The search found nothing. Try other words.")


def _as_result(context: CallContext, hits: list[WebHit]) -> Result:
    run = Run.objects.get(id=context.run_id)
    hits = hits[: citations.count_that_fit(run, (estimate_tokens(_shown(0, hit)) for hit in hits))]
    found = [Citation(url=hit.url, path=hit.title, page=1, start=0, quote=hit.snippet) for hit in hits]
    citations.number_and_store(run, context.call_id, found)
    parts = [_shown(citation.number, hit) for citation, hit in zip(found, hits, strict=True)]
    return Result("\n\n".join([*parts, citations.HOW_TO_CITE]))


def _shown(number: int, hit: WebHit) -> str:
    title, snippet = map(citations.without_own_references, (hit.title, hit.snippet))
    lines = [f"[{number}] {title}", hit.url, hit.published and f"Published {hit.published}", snippet]
    return "\n".join(filter(None, lines))
