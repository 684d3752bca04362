"""What goes back to Slack: answers, cards, and notes that only one person sees."""

from itertools import islice
from typing import Any

from agents.runs.models import InboxItem, Message, MessageRole, Run, RunStatus
from agents.runs.sources import sources_of
from agents.runs.state.moves import TURN
from chats.bridges import limits
from chats.bridges.deliveries import queue
from chats.bridges.models import Bridge, Delivery, Event, Kind, SlackLink, SlackThread
from chats.bridges.recipients import deciders_of
from chats.bridges.slack import text
from chats.bridges.slack.cards import card
from chats.models import CHAT
from primer_site.core.db import fast_rows

ANSWER, NOTE, CARD_CLOSED = "answer", "note", "inbox.closed"
# To unfurl a link, Slack would fetch an address that a model chose.
INERT = {"parse": "none", "link_names": False, "unfurl_links": False, "unfurl_media": False}


def post_answer(run: Run) -> None:
    if run.is_live or run.parent_id or run.kind != TURN or run.home.kind != CHAT:
        return
    thread = fast_rows.get(SlackThread, run.home_id)
    if not thread or not (bridge := Bridge.objects.listening().filter(pk=thread.bridge_id).first()):
        return
    most = limits.MAX_MESSAGES_PER_ANSWER
    pieces = list(islice(text.pieces(_outcome(run), limits.SLACK_MESSAGE_LENGTH), most + 1))
    if len(pieces) > most:
        pieces[most] = f"<{bridge.link(thread.chat.get_absolute_url())}|The rest is in primer.>"
    for piece in pieces:
        _post(bridge, ANSWER, thread.channel, {"text": piece, "thread_ts": thread.ts}, about=run.id)


def _outcome(run: Run) -> str:
    if run.status == RunStatus.CANCELLED:
        return "This answer was stopped."
    if run.status == RunStatus.FAILED:
        return f"I could not answer. {run.error_detail}"
    messages = Message.objects.filter(transcript=run.home_id, seq__gt=run.start_seq).order_by("seq")
    notices = messages.filter(role=MessageRole.NOTICE).values_list("content", flat=True)
    return "\n\n".join(filter(None, [text.from_markdown(run.output or "") + sources_of(run), *notices]))


def show_item(item: InboxItem) -> None:
    if not item.is_open:
        update_cards(item)
    elif bridges := _slack_bridges():
        _post_cards(item, bridges)


def _slack_bridges() -> list[Bridge]:
    return list(Bridge.objects.listening().filter(kind=Kind.SLACK))


def update_cards(item: InboxItem) -> None:
    bridges = _slack_bridges()
    for posted in Delivery.objects.filter(about=item.id, event=Event.INBOX_OPENED, bridge__in=bridges):
        bridge = next(bridge for bridge in bridges if bridge.id == posted.bridge_id)
        update = {"method": "chat.update", "parse": "none"} | card(item, bridge.link(item.get_absolute_url()))
        _post(bridge, CARD_CLOSED, posted.to, update, about=item.id, replaces=posted)


def _post_cards(item: InboxItem, bridges: list[Bridge]) -> None:
    thread = SlackThread.objects.filter(chat__transcript__tree_runs=item.run_id).first()
    for bridge in bridges:
        link = bridge.link(item.get_absolute_url())
        if thread and thread.bridge_id == bridge.id:
            message = card(item, link, in_its_thread=True) | {"thread_ts": thread.ts}
            _post(bridge, Event.INBOX_OPENED, thread.channel, message, about=item.id)
        if bridge.channel and item.for_operators:
            _post(bridge, Event.INBOX_OPENED, bridge.channel, card(item, link), about=item.id)
    # The operators' channel must not see what only a group may decide, so its members each get a direct message.
    if item.approver_groups:
        bridge = next((each for each in bridges if thread and each.id == thread.bridge_id), bridges[0])
        approvers = [user for user in deciders_of(item) if not set(user.group_ids).isdisjoint(item.approver_groups)]
        for slack_user in SlackLink.objects.filter(user__in=approvers).values_list("slack_user", flat=True):
            _post(
                bridge, Event.INBOX_OPENED, slack_user, card(item, bridge.link(item.get_absolute_url())), about=item.id
            )


def post_ephemeral(bridge: Bridge, channel: str, slack_user: str, words: str, thread_ts: str = "") -> None:
    """A note that only that person sees. Slack shows one in a thread only if the thread exists."""
    message = {"method": "chat.postEphemeral", "user": slack_user, "text": text.escape(words)}
    _post(bridge, NOTE, channel, message | ({"thread_ts": thread_ts} if thread_ts else {}))


def _post(bridge: Bridge, event: str, channel: str, message: dict[str, Any], **fields: Any) -> None:
    payload = message if "method" in message else {"method": "chat.postMessage"} | INERT | message
    queue(bridge, event, payload | {"channel": channel}, to=channel, in_order=True, **fields)
