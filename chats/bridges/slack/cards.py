"""An inbox item as a Slack message with buttons."""

from itertools import islice
from typing import Any

from django.utils.text import Truncator

from agents.runs.models import InboxItem, ItemKind
from chats.bridges import limits
from chats.bridges.slack.text import FENCE, escape, pieces
from chats.bridges.wording import approvers_of, arguments_of, headline, outcome_of

APPROVE, REJECT, CHOICE = "approve", "reject", "choice-"


def card(item: InboxItem, link: str, in_its_thread: bool = False) -> dict[str, Any]:
    title = escape(Truncator(headline(item)).chars(300))
    body = list(islice(pieces(_body(item), limits.SLACK_SECTION_LENGTH), limits.MAX_SECTIONS_PER_CARD + 1))
    # Nobody should approve what they could not read in full.
    is_whole = len(body) <= limits.MAX_SECTIONS_PER_CARD
    blocks = [_section(text) for text in [f"*{title}*", *body[: limits.MAX_SECTIONS_PER_CARD]]]
    if item.is_open and (buttons := _buttons(item, is_whole)):
        blocks.append({"type": "actions", "elements": buttons})
    notes = [
        _state(item, in_its_thread),
        "" if is_whole else "It is too long to show here.",
        f"<{link}|Open in primer>",
    ]
    blocks.append({"type": "context", "elements": [_mrkdwn(" ".join(filter(None, notes)))]})
    return {"text": title, "blocks": blocks}


def _body(item: InboxItem) -> str:
    # As a JSON escape, a backtick cannot end the code block.
    arguments = arguments_of(item).replace("`", "\\u0060")
    cut_choices = [f"• {choice}" for choice in item.choices if _label(choice).endswith("…")]
    return "\n".join(
        filter(None, [item.why, item.question, *cut_choices, arguments and f"{FENCE}\n{arguments}\n{FENCE}"])
    )


def _state(item: InboxItem, in_its_thread: bool) -> str:
    if approvers := approvers_of(item):
        return escape(approvers)
    if item.is_open:
        return "You can type an answer in this thread." if in_its_thread and item.kind == ItemKind.QUESTION else ""
    return escape(outcome_of(item))


def _buttons(item: InboxItem, is_whole: bool) -> list[dict[str, Any]]:
    if item.kind == ItemKind.QUESTION:
        return [_button(item, f"{CHOICE}{index}", choice) for index, choice in enumerate(item.choices)]
    needs_console = item.kind in (ItemKind.CONNECT, ItemKind.FORM)
    reject = _button(item, REJECT, "Reject") | {"style": "danger"}
    return (
        [_button(item, APPROVE, "Approve") | {"style": "primary"}, reject]
        if is_whole and not needs_console
        else [reject]
    )


def _label(label: str) -> str:
    shown, *rest = list(pieces(" ".join(label.split()), limits.SLACK_BUTTON_LENGTH - 1)) or ["(blank)"]
    return shown + ("…" if rest else "")


def _button(item: InboxItem, action: str, label: str) -> dict[str, Any]:
    text = {"type": "plain_text", "text": _label(label)}
    return {"type": "button", "action_id": action, "value": item.id, "text": text}


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": _mrkdwn(text)}


def _mrkdwn(text: str) -> dict[str, Any]:
    # Unless it is verbatim, Slack turns a bare @channel into a mention.
    return {"type": "mrkdwn", "text": text, "verbatim": True}
