"""What finds a session in a search, besides its messages."""

from collections.abc import Sequence

from django.db.models import F

from agents.message_search.indexing import Label
from primer_site.core.text import search_text
from sessions.models import Session

INDEXED_OF_AN_INPUT = 10_000


def labels_of(ids: Sequence[str]) -> dict[str, Label]:
    labels = {}
    for session in Session.objects.filter(pk__in=ids).annotate(agent_name=F("transcript__agent__name")).order_by():
        # A graph's input is no message.
        given = search_text(session.input)[:INDEXED_OF_AN_INPUT] if session.graph else ""
        other = f"{session.pk} {session.workspace_id or ''} {given}"
        labels[session.pk] = Label(f"{session.name} {session.agent_name or ''} {session.trigger}", other)
    return labels
