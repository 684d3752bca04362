"""Bringing the word lists up to date. Storing a message does none of this work.

Workers index a conversation once it has gone quiet, and a search first indexes what it would otherwise miss.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, TextField, When
from django.db.models.functions import Left
from django.utils import timezone

from agents.message_search.models import WordList, scope_of
from agents.message_search.words import endings_in, words_in
from agents.runs.models import Message, MessageRole, Transcript
from agents.runs.models.transcripts import NOT_INDEXED
from agents.runs.state.tree import Tree
from primer_site.core.registry import Registry

ROLES = (MessageRole.USER, MessageRole.ASSISTANT, MessageRole.TOOL)
INDEXED_OF_A_RESULT = 2_000
# Of one conversation's different words. The oldest are dropped, since PostgreSQL indexes at most 1 MB.
MAX_WORDS, MAX_BYTES = 40_000, 500_000
QUIET_AFTER = timedelta(seconds=10)
# The other sweeps wait meanwhile.
SWEEP_SECONDS = 0.25
CONVERSATIONS_AT_ONCE, MESSAGES_AT_ONCE = 50, 1_000


@dataclass(frozen=True)
class Label:
    """What finds a conversation besides its messages. Any part of a word of its title does."""

    title: str = ""
    other: str = ""


# By the kind of transcript that can be searched: given ids, the label of each.
searchable: Registry[Callable[[Sequence[str]], dict[str, Label]]] = Registry()


def index_again(tree: Tree) -> None:
    """For when its label has changed."""
    # Always a new number, so that indexing which is under way does not count.
    tree.home.indexed_seq = min(tree.home.indexed_seq, 0) - 1


def index_quiet_conversations() -> None:
    for kind in searchable.entries:
        catch_up(str(kind), Q(updated_at__lt=timezone.now() - QUIET_AFTER), SWEEP_SECONDS)


def catch_up(kind: str, which: Q, seconds: float) -> bool:
    """Newest first, for about that long. Returns whether none is left. `which` names the owner as `owner_number`."""
    deadline = time.monotonic() + seconds
    # As a sum, so that SQLite reads the few that are behind, and not all of the owner's.
    behind = Transcript.objects.alias(owner_number=F("owner_id") + 0).filter(NOT_INDEXED, which, kind=kind)
    fields = ("owner", "shared", "last_seq", "indexed_seq", "updated_at")
    while batch := list(behind.only(*fields).order_by("-updated_at")[:CONVERSATIONS_AT_ONCE]):
        if time.monotonic() > deadline:
            return False
        _index(kind, batch)
    return True


def indexed_texts(messages: QuerySet[Message]) -> list[tuple[str, int, str]]:
    """The transcript, the seq and the searched text of each."""
    start = Left("content", INDEXED_OF_A_RESULT)
    text = Case(When(role=MessageRole.TOOL, then=start), default="content", output_field=TextField())
    rows = messages.filter(role__in=ROLES).order_by("transcript", "seq")
    return [
        (transcript_id, seq, " ".join([content, *(file["name"] for file in files or ())]))
        for transcript_id, seq, content, files in rows.values_list("transcript", "seq", text, "attachments")
    ]


def _index(kind: str, batch: Sequence[Transcript]) -> None:
    reach, room = {}, MESSAGES_AT_ONCE
    for each in batch:
        if room > 0:
            reach[each.id] = min(each.last_seq, max(each.indexed_seq, 0) + MESSAGES_AT_ONCE)
            room -= reach[each.id] - max(each.indexed_seq, 0)
    batch = batch[: len(reach)]
    lists = _word_lists(kind, batch, reach)
    with transaction.atomic():
        # A conversation that is being written to is left for the next round.
        free = Transcript.objects.select_for_update(skip_locked=True).filter(id__in=reach)
        now = dict(free.values_list("id", "indexed_seq"))
        done = [each for each in batch if now.get(each.id) == each.indexed_seq]
        for each in done:
            each.indexed_seq = reach[each.id]
        Transcript.objects.bulk_update(done, ["indexed_seq"])
        WordList.objects.filter(transcript__in=done).delete()
        WordList.objects.bulk_create(lists[each.id] for each in done)


def _word_lists(kind: str, batch: Sequence[Transcript], reach: dict[str, int]) -> dict[str, WordList]:
    begun = WordList.objects.filter(transcript__in=[each.id for each in batch if each.indexed_seq >= 0])
    known: dict[str, dict[str, int]] = {each.id: {} for each in batch}
    known |= {each.transcript_id: each.seq_by_word for each in begun}
    unread = (Q(transcript=each.id, seq__gt=each.indexed_seq, seq__lte=reach[each.id]) for each in batch)
    for transcript_id, seq, text in indexed_texts(Message.objects.filter(Q(*unread, _connector=Q.OR))):
        known[transcript_id].update(dict.fromkeys(words_in(text), seq))
    labels, lists = searchable[kind](list(reach)), {}
    for each in batch:
        label = labels.get(each.id, Label())
        words = _newest(known[each.id])
        words = dict.fromkeys([*endings_in(label.title), *words_in(label.other)], 0) | words
        lists[each.id] = WordList(
            transcript_id=each.id,
            scope=scope_of(kind, None if each.shared else each.owner_id),
            active_at=each.updated_at,
            words="".join(f" {word}" for word in words),
            seqs=" ".join(map(str, words.values())),
        )
    return lists


def _newest(seq_by_word: dict[str, int]) -> dict[str, int]:
    if len(seq_by_word) <= MAX_WORDS and len("".join(seq_by_word).encode()) <= MAX_BYTES:
        return seq_by_word
    kept, size = {}, 0
    for word in sorted(seq_by_word, key=lambda word: -seq_by_word[word])[:MAX_WORDS]:
        if (size := size + len(word.encode())) <= MAX_BYTES:
            kept[word] = seq_by_word[word]
    return kept
