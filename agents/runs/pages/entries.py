"""A stretch of a transcript as people read it: its messages, each with the cards of the calls that it asked for."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Left, Length

from agents.runs.models import CallStatus, InboxItem, Message, MessageRole, Run, ToolCall, Transcript
from agents.runs.models.runs import SETTLED

ENTRIES_PER_PAGE = 30
PREVIEW_LENGTH = 4_000


@dataclass(frozen=True)
class CallCard:
    call: ToolCall
    # The newest approval or question that it led to, and the run that it started.
    item: InboxItem | None
    child: Run | None
    # In a fork: the call is another version's, and the card has only what the messages say of it.
    is_copy: bool = False


@dataclass(frozen=True)
class Entry:
    message: Message
    cards: list[CallCard]


@dataclass(frozen=True)
class Stretch:
    entries: list[Entry]
    # Whether the transcript goes on in the direction read.
    has_more: bool


def entries_before(transcript: Transcript, seq: int) -> Stretch:
    found = list(_shown(transcript).filter(seq__lt=seq).order_by("-seq")[: ENTRIES_PER_PAGE + 1])
    return Stretch(_with_cards(transcript, found[:ENTRIES_PER_PAGE][::-1]), len(found) > ENTRIES_PER_PAGE)


def entries_between(transcript: Transcript, after: int, through: int) -> Stretch:
    found = list(_shown(transcript).filter(seq__gt=after, seq__lte=through).order_by("seq")[: ENTRIES_PER_PAGE + 1])
    return Stretch(_with_cards(transcript, found[:ENTRIES_PER_PAGE]), len(found) > ENTRIES_PER_PAGE)


def cards_of(calls: QuerySet[ToolCall]) -> list[CallCard]:
    """A result may run to megabytes, so only its start is read."""
    previews = calls.defer("result", "images").annotate(
        preview=Left("result", PREVIEW_LENGTH), result_length=Length("result"), images_length=Length("images")
    )
    if not (found := list(previews)):
        return []
    ids = [call.id for call in found]
    items = {item.call_id: item for item in InboxItem.objects.filter(call__in=ids).order_by("created_at")}
    started = Run.objects.filter(parent__in={call.run_id for call in found}, parent_call_id__in=ids)
    children = {run.parent_call_id: run for run in started.select_related("home").defer("output")}
    return [CallCard(call, items.get(call.id), children.get(call.id)) for call in found]


def _shown(transcript: Transcript) -> QuerySet[Message]:
    # A result is shown on its call's card.
    return Message.objects.filter(transcript=transcript).exclude(role=MessageRole.TOOL)


def _copied_cards(transcript: Transcript, messages: list[Message]) -> list[CallCard]:
    if not (ids := _call_ids(messages)):
        return []
    stored = Message.objects.filter(transcript=transcript, role=MessageRole.TOOL, tool_call_id__in=ids)
    results = {each.tool_call_id: each for each in stored.filter(seq__gt=messages[0].seq)}
    statuses = dict(ToolCall.objects.filter(id__in=ids, status__in=SETTLED).values_list("id", "status"))
    cards = []
    for asked in (call for message in messages for call in message.tool_calls or () if call["id"] in results):
        result = results[asked["id"]]
        status = statuses.get(asked["id"]) or (CallStatus.FAILED if result.is_error else CallStatus.SUCCEEDED)
        cards.append(CallCard(ToolCall(**asked, status=status, result=result.content), None, None, is_copy=True))
    return cards


def _with_cards(transcript: Transcript, messages: list[Message]) -> list[Entry]:
    own = ToolCall.objects.filter(id__in=_call_ids(each for each in messages if each.seq > transcript.copied_seq))
    copied = _copied_cards(transcript, [each for each in messages if each.seq <= transcript.copied_seq])
    cards = {card.call.id: card for card in (*copied, *cards_of(own))}
    return [Entry(each, [cards[call] for call in _call_ids([each]) if call in cards]) for each in messages]


def _call_ids(messages: Iterable[Message]) -> list[str]:
    return [call["id"] for message in messages for call in message.tool_calls or ()]
