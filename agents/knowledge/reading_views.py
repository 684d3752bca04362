"""Showing one page of a document, with a passage marked: from a collection's page, a hit or a citation."""

from typing import Any

from django.db.models.functions import Length, Substr
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from agents.knowledge.downloads import download
from agents.knowledge.models import Citation, Document, Edition
from primer_site.core import access, views

# A sheet or a text file is one page, however long.
SHOWN_AT_ONCE = 40_000


def _number(request: HttpRequest, name: str, default: int) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else default


def _page_of(request: HttpRequest, edition: Edition, marked_page: int, start: int, length: int) -> dict[str, Any]:
    number = _number(request, "page", marked_page)
    if number != marked_page:
        start = length = 0
    offset = _number(request, "offset", 0 if start + length <= SHOWN_AT_ONCE else max(start - SHOWN_AT_ONCE // 4, 0))
    part = Substr("text", offset + 1, SHOWN_AT_ONCE)
    if (found := edition.pages.filter(number=number).values_list(part, Length("text")).first()) is None:
        raise Http404("The document has no such page.")
    text, whole = found
    begin, end = max(start - offset, 0), max(start + length - offset, 0)
    return {
        **{"before": text[:begin], "marked": text[begin:end], "after": text[end:]},
        **{"number": number, "pages": edition.pages.count(), "edition": edition},
        "earlier": max(offset - SHOWN_AT_ONCE, 0) if offset else None,
        "later": offset + SHOWN_AT_ONCE if offset + SHOWN_AT_ONCE < whole else None,
    }


class DocumentPage(views.RoleRequired):
    def get(self, request: HttpRequest, collection_id: str, pk: int) -> HttpResponse:
        document = access.find(Document, self.user, collection=collection_id, pk=pk)
        edition = document.editions.order_by("is_live", "id").last()
        if "download" in request.GET:
            return download(edition)
        context = {"path": document.path, "collection": document.collection, "document": document}
        if edition and edition.is_live:
            place = (_number(request, name, default) for name, default in [("page", 1), ("start", 0), ("length", 0)])
            context |= _page_of(request, edition, *place)
        return render(request, "knowledge/document.html", context)


class CitationPage(views.RoleRequired):
    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        citation = access.find(Citation, self.user, pk=pk, collection__isnull=False)
        if "download" in request.GET:
            return download(citation.edition)
        context = {"path": citation.path, "collection": citation.collection, "citation": citation}
        if citation.edition:
            context |= _page_of(request, citation.edition, citation.page, citation.start, len(citation.quote))
        return render(request, "knowledge/document.html", context)
