"""`{% load runs %}`: transcripts and inbox cards, for any page."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from agents.providers.transport.advice import ADVICE
from agents.runs import limits
from agents.runs.models import InboxItem, ItemKind, Run, Transcript
from agents.runs.pages import timeline
from agents.runs.pages.arguments import fields_of, gist_of, in_words, with_marks
from agents.runs.pages.entries import PREVIEW_LENGTH, entries_before
from agents.runs.pages.transcripts import present_state
from agents.runs.sources import open_citations
from agents.runs.state.transcript_kinds import transcript_kinds
from agents.templatetags.agent_names import agent_name
from primer_site.core import access
from primer_site.core.groups.models import members_of
from primer_site.core.models import User
from toolsets.contract import SEPARATOR
from toolsets.gate.quorums import from_stored, unmet

register = template.Library()

GIST_LENGTH = 120


@register.inclusion_tag("runs/transcript.html", takes_context=True)
def transcript(
    context: template.Context, shown: Transcript, socket: str = "", composer: bool = True, upload_url: str = ""
) -> dict[str, Any]:
    """With no socket it is read-only, and polls while its run is going. With `upload_url` it takes files."""
    state = present_state(shown, context["user"])
    return state | {
        "user": context["user"],
        "stretch": entries_before(shown, shown.last_seq + 1),
        "socket": socket,
        "has_composer": bool(socket) and composer and state["may_steer"],
        "upload_url": upload_url,
        "max_length": limits.MAX_MESSAGE_LENGTH,
    }


@register.simple_tag(takes_context=True)
def item_card(context: template.Context, item: InboxItem) -> SafeString:
    """A kind without a template of its own is decided like an approval."""
    card = {name: context.get(name) for name in ("user", "csrf_token", "problem", "typed")} | {
        "item": item,
        "may_settle": item.is_open and access.may(context["user"], access.DECIDE, item),
        "has_voted": context["user"].username in item.voters,
        "max_reason_length": limits.MAX_REASON_LENGTH,
    }
    return render_to_string([f"runs/cards/{item.kind}.html", "runs/cards/approval.html"], card)


@register.inclusion_tag("runs/failure.html")
def failure(run: Run, reader: User) -> dict[str, Any]:
    """A model's failure in plain words, with the step that this reader can take."""
    advice = ADVICE.get(run.error_code)
    return {
        "run": run,
        "advice": advice,
        "step": advice and advice.step_for(reader.role),
        "can_fix": advice and advice.is_fixed_by(reader.role),
        "cause": advice and run.error_detail.removesuffix(advice.fix).removesuffix(advice.otherwise).strip(),
    }


@register.simple_tag
def bar(top: Run, start: datetime, end: datetime | None, item: InboxItem | None = None) -> SafeString:
    """The time that `item` waited for a person is drawn apart."""
    spans = [("work", start, end), *([("wait", item.created_at, item.decided_at)] if item else [])]
    shapes = ((name, *(f"{percent:.2f}%" for percent in timeline.bar(top, a, b))) for name, a, b in spans)
    # An SVG, since the content security policy forbids a style attribute.
    rectangles = format_html_join("", '<rect class="{}" x="{}" width="{}" height="100%" rx="2"/>', shapes)
    return format_html('<svg class="bar" aria-hidden="true">{}</svg>', rectangles)


@register.filter
def conversation_url(home: Transcript) -> str:
    kind = transcript_kinds.get(home.kind)
    return reverse(kind.url_name, args=[home.id]) if kind else ""


@register.filter
def files_url(shown: Transcript) -> str:
    """Where its links to files lead. A subagent or a node has no workspace of its own, but may work in one."""
    has_none = shown.kind == "chat" and not shown.workspace_id
    return "" if has_none else reverse("sessions:linked_file", args=[shown.id])


@register.filter
def until(start: datetime | None, end: datetime | None) -> timedelta | None:
    """With no end, until now."""
    return (end or timezone.now()) - start if start else None


@register.filter
def preview(text: str) -> str:
    return text[:PREVIEW_LENGTH]


@register.filter
def gist(arguments: dict[str, Any]) -> str:
    """Enough of a call's arguments to tell it from its neighbours while its card is folded."""
    plain = (f"{name}: {value}"[:GIST_LENGTH] for name, value in arguments.items() if type(value) in (str, int, float))
    return ", ".join(plain)[:GIST_LENGTH]


@register.inclusion_tag("runs/cards/arguments.html")
def argument_fields(item: InboxItem, arguments: dict[str, Any]) -> dict[str, Any]:
    return {"fields": fields_of(arguments, item.guard["values"] if item.guard else (), item.labels)}


register.filter("one_line", gist_of)


@register.filter
def summary(item: InboxItem) -> str:
    """The second line of its row in the Inbox."""
    return (
        gist_of(item.arguments)
        if item.kind == ItemKind.APPROVAL and item.call_id
        else Truncator(item.question).chars(140)
    )


@register.filter
def may_decide(user: User, item: InboxItem) -> bool:
    """Whether it can be decided from a list. A question takes an answer, and a budget an amount."""
    return item.kind == ItemKind.APPROVAL and user.username not in item.voters and access.may(user, access.DECIDE, item)


@register.filter
def spelt_out(text: str) -> SafeString:
    return with_marks(text)


@register.simple_tag
def approvers_left(item: InboxItem) -> list[str]:
    """The names of those who could still approve it, where groups are named."""
    needed = [each for each in unmet(from_stored(item.quorums), item.voters_now()) if each.groups]
    people = members_of(item.approver_groups).exclude(username__in=[*item.barred, *item.voters])
    return [person.username for person in people if any(quorum.admits(person) for quorum in needed)]


@register.filter
def tool_in_words(tool_id: str) -> str:
    toolset, _, name = tool_id.partition(SEPARATOR)
    return f"{in_words(name)} ({toolset})" if name else tool_id


@register.filter
def marked(value: str) -> SafeString:
    shown = Truncator(value).chars(200)
    return with_marks(shown, [shown])


register.filter(open_citations)


@register.filter
def shown_name(thing: Any, user: User) -> str:
    """For a session or a run, whose `name` is the id of its agent or its graph."""
    is_of_agent = thing.name in (getattr(thing, "agent", None), getattr(thing, "agent_name", None))
    return agent_name(thing.name, user) if is_of_agent else thing.name
