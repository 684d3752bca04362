"""`?search=` for a viewset whose rows have their transcript's id."""

from typing import Any

from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import serializers, viewsets
from rest_framework.request import Request

from agents.message_search.searching import Results
from primer_site.core.api.base import user_of
from primer_site.core.api.defaults import Search


class MatchSerializer(serializers.Serializer):
    """In the results of a search, the piece of a message that was found. Null if only a title or a name was."""

    seq = serializers.IntegerField()
    text = serializers.CharField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(read_only=True, allow_null=True)
        super().__init__(*args, **kwargs)


class MessageSearch(Search):
    search_description = "Words that its messages or its title must all have."

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        query = " ".join(self.get_search_terms(request))
        if view.detail or not query:
            return queryset
        results = Results(queryset, view.transcript_kind, user_of(request), query)
        if results.terms:
            return results
        # Such as a lone symbol, which no index has.
        return super().filter_queryset(request, queryset, view) if hasattr(view, "search_fields") else queryset.none()


class SearchesMessages(viewsets.GenericViewSet):
    transcript_kind: str
    filter_backends = [DjangoFilterBackend, MessageSearch]
