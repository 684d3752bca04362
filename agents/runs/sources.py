"""What an answer cites, as its reader may see it."""

from typing import Any

from django.conf import settings

from agents.runs.models import Message, MessageRole, Run
from primer_site.core.models import User
from toolsets.access import is_closed


def open_citations(citations: list[dict[str, Any]] | None, reader: User | None) -> list[dict[str, Any]]:
    """Without those of a collection that has since been closed to the reader."""
    return [
        each
        for each in citations or ()
        if not (reader and each["collection"] and is_closed(each["collection"], reader))
    ]


def sources_of(run: Run, origin: str = "") -> str:
    """To follow a completed run's answer where a mark cannot be a link. Empty if it cites nothing."""
    if run.output_json is not None or not isinstance(run.output, str) or "[" not in run.output:
        return ""
    answers = Message.objects.filter(transcript=run.transcript_id, run_id=run.id, role=MessageRole.ASSISTANT)
    origin = settings.PRIMER_PUBLIC_URL or origin
    lines = [_line(each, origin) for each in answers.order_by("seq").values_list("citations", flat=True).last() or ()]
    return "\n".join(["\n\nSources:", *lines]) if lines else ""


def _line(cited: dict[str, Any], origin: str) -> str:
    if cited["collection"] is None:
        # Without the page's title, which a stranger wrote, and which a client might render as Markdown.
        return f"[{cited['number']}] {cited['url']}"
    line = f"[{cited['number']}] {cited['document']}, page {cited['page']}"
    return f"{line}: {origin}{cited['url']}" if origin else line
