from typing import Annotated, Any, Literal

from django.utils.text import Truncator
from pydantic import Field

from toolsets.contract import CallContext, ToolError
from toolsets.functions import FunctionToolset
from toolsets.search.queries import MAX_QUERY_LENGTH, Query
from toolsets.search.tasks import the_finder

HITS = 8
LONGEST_DESCRIPTION = 400
# Longer than a person waits for the model to load, since an agent will not search again.
PATIENCE_SECONDS = 15

system = FunctionToolset("system", trusted=True, acts=False, targets=(), stays_inside=True)


@system.tool(safe_to_repeat=True)
async def search(
    query: Annotated[str, Field(max_length=MAX_QUERY_LENGTH, description="The task or the problem, in plain words.")],
    context: CallContext,
    kind: Literal["agent", "graph", "tool"] | None = None,
) -> dict[str, Any]:
    """Find agents, graphs and tools by what they do. The best match comes first."""
    if not query.strip():
        raise ToolError("The query is blank. Say what you need done.")
    finder = await the_finder()
    found = await finder.find(
        Query(query.strip(), context.username, kind or "", HITS, context.only_agents), PATIENCE_SECONDS
    )
    results = [
        {"kind": hit.kind, "id": hit.id, "description": Truncator(hit.description).chars(LONGEST_DESCRIPTION)}
        for hit in found.hits
    ]
    return {"results": results} | ({"note": found.note} if found.note else {})
