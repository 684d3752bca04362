import asyncio
from typing import Annotated

from pydantic import Field

from toolsets.contract import Result, ToolError
from toolsets.functions import FunctionToolset
from toolsets.web.fetching import MAX_BYTES, fetch_page
from toolsets.web.readable import readable_text

MAX_CHARACTERS = 16_000
MAX_ERROR_CHARACTERS = 1_000

toolset = FunctionToolset("web", acts=False)


@toolset.tool(safe_to_repeat=True)
async def fetch(
    url: Annotated[str, Field(max_length=4000, description="Starts with http:// or https://.")],
    offset: Annotated[int, Field(ge=0, description="Characters to skip, as the note on a cut result says.")] = 0,
) -> Result:
    """Get the readable text of a public web page. A long page is cut, with a note on how to read on."""
    page = await fetch_page(url)
    text = await asyncio.to_thread(readable_text, page)
    if page.status >= 300:
        return Result(f"{page.url} answered HTTP {page.status}.\n{text[:MAX_ERROR_CHARACTERS]}".strip(), is_error=True)
    if not text.strip():
        return Result("[The page has no readable text. Its scripts were not run.]")
    if offset >= len(text):
        raise ToolError(f"That is past the end of the page, which has {len(text):,} characters.")
    end = offset + MAX_CHARACTERS
    parts = [text[offset:end]]
    if end < len(text):
        parts.append(f"[Cut at character {end:,} of {len(text):,}. For the rest, fetch again with offset={end}.]")
    if page.is_cut:
        parts.append(f"[Only the first {MAX_BYTES // 2**20} MB of the page can be read.]")
    return Result("\n".join(parts))
