from collections.abc import Sequence
from typing import Any

from agents.message_search.searching import Results
from agents.message_search.words import terms_of
from primer_site.core.views import Filter, ListView


class SearchedList(ListView):
    """Its template shows each row's match with message_search/match.html. `search_fields` serve a lone symbol."""

    transcript_kind: str
    results: Results | None = None

    def search(self, rows: Any, text: str) -> Any:
        return rows if terms_of(text) else super().search(rows, text)

    def matching_rows(self, filters: Sequence[Filter]) -> Any:
        rows = super().matching_rows(filters)
        if isinstance(rows, list) or not terms_of(self.search_text):
            return rows
        self.results = Results(rows, self.transcript_kind, self.user, self.search_text)
        return self.results
