"""What a message or a click in Slack does."""

from collections.abc import Callable
from typing import TypeVar

from django.db import transaction

from agents.runs.inbox import decisions
from agents.runs.inbox.approving import Withdrawn
from agents.runs.models import InboxItem
from chats import actions
from chats.bridges.models import Bridge, SlackEvent, SlackLink, SlackThread
from chats.bridges.slack import cards, files, linking
from chats.bridges.slack.payloads import Click, SlackMessage
from chats.bridges.slack.replies import post_ephemeral
from chats.bridges.slack.text import as_typed
from primer_site.core import access
from primer_site.core.errors import Conflict, words_of

Incoming = TypeVar("Incoming", SlackMessage, Click)


def take_message(bridge: Bridge, said: SlackMessage) -> None:
    if said.is_for_us or _is_in_own_thread(bridge, said):
        _once(bridge, said, _converse)


def take_click(bridge: Bridge, click: Click) -> None:
    _once(bridge, click, _settle)


@transaction.atomic
def _once(bridge: Bridge, incoming: Incoming, handle: Callable[[Bridge, Incoming], str]) -> None:
    """`handle` returns a note for the sender, if it has one. A refusal becomes the note."""
    _, is_new = SlackEvent.objects.get_or_create(bridge=bridge, key=incoming.key)
    if not is_new:
        return
    try:
        with transaction.atomic():
            note = handle(bridge, incoming)
    except files.REFUSALS as refusal:
        note = words_of(refusal)
    if note:
        post_ephemeral(bridge, incoming.channel, incoming.user, note, incoming.thread_ts)


def _is_in_own_thread(bridge: Bridge, said: SlackMessage) -> bool:
    sender = SlackLink.objects.filter(team=said.team, slack_user=said.user).values("user")
    return bridge.threads.filter(channel=said.channel, ts=said.thread_ts, chat__transcript__owner__in=sender).exists()


def _converse(bridge: Bridge, said: SlackMessage) -> str:
    content = as_typed(said.text.replace(f"<@{said.bot_user}>", "")).strip()
    if code := linking.code_in(content):
        return f"You are linked to {linking.link(bridge, said.team, said.user, code)} in primer. Ask me anything."
    sender = linking.user_behind(bridge, said.team, said.user)
    if not (content or said.files):
        return "Write what you need, or attach a file."
    place = {"channel": said.channel, "ts": said.thread_ts or said.ts}
    if not (thread := bridge.threads.select_related("chat__transcript").filter(**place).first()):
        assert bridge.agent
        thread = SlackThread.objects.create(bridge=bridge, chat=actions.start_chat(sender, bridge.agent), **place)
    if thread.chat.transcript.owner_id != sender.pk:
        return "The chat in this thread is someone else's. Mention me in a new message to open your own."
    if said.files:
        files.send_later(thread, said, content)
    else:
        actions.send_message(thread.chat_id, sender, content)
    return linking.lapse_warning(bridge, sender)


def _settle(bridge: Bridge, click: Click) -> str:
    person = linking.user_behind(bridge, click.team, click.user)
    if not (item := access.restrict(InboxItem, person).filter(pk=click.item_id).first()):
        return "This is not yours to settle, or its conversation has been deleted."
    choices = {f"{cards.CHOICE}{index}": choice for index, choice in enumerate(item.choices)}
    if click.action in choices:
        decisions.answer(item, person, choices[click.action])
    elif click.action in (cards.APPROVE, cards.REJECT):
        try:
            decisions.decide(item, person, approve=click.action == cards.APPROVE)
        except Withdrawn as withdrawn:
            return withdrawn.detail  # Caught here, since raising it would roll back the item's withdrawal.
    else:
        raise Conflict("That button does not belong to this item.")
    return linking.lapse_warning(bridge, person)
