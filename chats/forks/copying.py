"""The rows that a fork gets from the part of a chat before it. Runs and calls are never copied."""

from itertools import islice

from django.db.models import Min, Q

from agents.knowledge.models import Citation
from agents.runs.models import Message, MessageRole, Source, ToolCall, Transcript
from agents.runs.state.tree import Tree
from chats.models import Attachment, Chat

BATCH = 200
CUT_OFF = "The chat was forked before this call's result. It is not run again, and it may have happened."


def copy_history(origin: Transcript, fork: Chat, before: int) -> None:
    addresses, file_ids = _copy_citations(origin, fork.pk, before), set[str]()
    messages = Message.objects.filter(transcript=origin, seq__lt=before).order_by("seq")
    for start in range(0, before - 1, BATCH):
        batch = list(messages.filter(seq__gt=start)[:BATCH])
        for message in batch:
            message.pk, message.transcript_id, message.client_id = None, fork.pk, ""
            file_ids.update(file["id"] for file in message.attachments or ())
            for cited in message.citations or ():
                cited["url"] = addresses.get(cited["number"], cited["url"])
        Message.objects.bulk_create(batch)
    fork.inherited_attachments.add(*Attachment.objects.filter(id__in=file_ids).only("id"))
    _copy_sources(origin, fork.pk, before)


def close_open_calls(tree: Tree) -> None:
    """A fork in the middle of a step leaves calls with no result, which no provider accepts."""
    messages = Message.objects.filter(transcript=tree.home).order_by("seq")
    if asking := messages.filter(role=MessageRole.ASSISTANT).last():
        results = messages.filter(role=MessageRole.TOOL, seq__gt=asking.seq).values_list("tool_call_id", flat=True)
        answered = set(results)
        for call in asking.tool_calls or ():
            if call["id"] not in answered:
                tree.append(tree.home, MessageRole.TOOL, CUT_OFF, tool_call_id=call["id"], is_error=True)


def _copy_citations(origin: Transcript, fork_id: str, before: int) -> dict[int, str]:
    """Those retrieved before the fork. Returns the address of each copy, by its number."""
    citations = Citation.objects.filter(home=origin)
    messages = Message.objects.filter(transcript=origin)
    left_behind = Q(call_id__in=messages.filter(seq__gte=before, role=MessageRole.TOOL).values("tool_call_id"))
    # A subagent's calls are in no message of the chat.
    last_kept_at = messages.filter(seq=before - 1).values("created_at")
    left_behind |= Q(call_id__in=ToolCall.objects.filter(run__home=origin, created_at__gt=last_kept_at).values("id"))
    if first := citations.filter(left_behind).aggregate(first=Min("number"))["first"]:
        citations = citations.filter(number__lt=first)
    copies = list(citations) if before > 1 else []
    for citation in copies:
        citation.pk, citation.home_id = None, fork_id
    return {each.number: each.get_absolute_url() for each in Citation.objects.bulk_create(copies, BATCH)}


def _copy_sources(origin: Transcript, fork_id: str, before: int) -> None:
    """What was named before the fork stays named, and what only the abandoned part named does not."""
    # A person's words are noted just before their message is stored, and a result just after its own.
    earlier = Q(after_seq__lt=before - 1) | (Q(after_seq=before - 1) & ~Q(origin=Source.Origin.TEAM))
    sources = Source.objects.filter(earlier | Q(after_seq=None), home=origin)
    ids = iter(list(sources.values_list("id", flat=True)))
    while batch := list(Source.objects.filter(id__in=list(islice(ids, BATCH)))):
        for source in batch:
            source.pk, source.home_id = None, fork_id
        Source.objects.bulk_create(batch)
