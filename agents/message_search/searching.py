"""Finding the conversations that have every word of a query, the last active first."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from agents.message_search import full_text, indexing
from agents.message_search.matches import matches_in
from agents.message_search.models import WordList, scope_of
from agents.message_search.words import Term, terms_of
from agents.runs.access import ids_shared_with
from primer_site.core.models import User

CATCH_UP_SECONDS = 2
# The index gives all hits or none. A common word fills its page from this many of the newest conversations.
NEWEST_READ = 400
CHECKED_AT_ONCE = 500


class Results:
    """Slice it as a list. Each row has a `match`, which is None unless one of its messages has a word of the query.

    `rows` have their transcript's id, and must already be narrowed to what the user may view.
    """

    def __init__(self, rows: QuerySet[Any], kind: str, user: User, query: str) -> None:
        self.rows, self.kind, self.user, self.terms = rows, kind, user, terms_of(query)
        # False while old conversations are still being indexed, as after an upgrade.
        self.is_complete = True

    def __getitem__(self, part: slice) -> list[Any]:
        if not self.terms:
            return []
        found: list[str] = []
        candidates, count = self._candidates(), min(part.stop, CHECKED_AT_ONCE)
        while len(found) < part.stop and (batch := list(islice(candidates, count))):
            allowed = self._among_rows(batch)
            found += [each for each in batch if each in allowed]
            count = min(2 * count, CHECKED_AT_ONCE)
        by_id = self.rows.order_by()
        by_id.query.clear_where()
        rows, matches = by_id.in_bulk(found[part]), matches_in(found[part], self.terms)
        for row in rows.values():
            row.match = matches.get(row.pk)
        return [rows[each] for each in found[part] if each in rows]

    def _among_rows(self, ids: list[str]) -> set[str]:
        # Given a list of ids and an owner in one condition, SQLite would read all of that owner's rows.
        is_among = Exists(self.rows.filter(pk=OuterRef("transcript")))
        return set(WordList.objects.filter(is_among, transcript__in=ids).values_list("transcript", flat=True))

    def _candidates(self) -> Iterator[str]:
        user, shared_ids = self.user, ids_shared_with(self.user, self.kind)
        in_sight = Q(owner_number=user.pk) | Q(shared=True) | Q(id__in=shared_ids)
        self.is_complete = indexing.catch_up(self.kind, in_sight, CATCH_UP_SECONDS)
        # A member may own a session of a trigger, from when they had a higher role.
        scopes = [scope_of(self.kind, user.pk), scope_of(self.kind, None)]
        shared = WordList.objects.filter(transcript__in=shared_ids).exclude(scope__in=scopes)
        streams = [_scanned(shared, self.terms), *(_in_scope(scope, self.terms) for scope in scopes)]
        return (transcript_id for _, transcript_id in heapq.merge(*streams, reverse=True))


def _in_scope(scope: str, terms: Sequence[Term]) -> Iterator[tuple[Any, str]]:
    lists = WordList.objects.filter(scope=scope)
    edge = lists.order_by("-active_at").values_list("active_at", flat=True)[NEWEST_READ : NEWEST_READ + 1].first()
    if edge is None:
        yield from _scanned(lists, terms)
        return
    yield from _scanned(lists.filter(active_at__gt=edge), terms)
    yield from sorted((hit for hit in full_text.having_all(scope, terms) if hit[0] <= edge), reverse=True)


def _scanned(lists: QuerySet[WordList], terms: Sequence[Term]) -> list[tuple[Any, str]]:
    lists = lists.alias(ended=Concat("words", Value(" "), output_field=TextField()))
    for term in terms:
        lists = lists.filter(
            Q(words__contains=f" {term.text}") if term.is_prefix else Q(ended__contains=f" {term.text} ")
        )
    return sorted(lists.values_list("active_at", "transcript"), reverse=True)
