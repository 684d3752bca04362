"""Who is told, by mail or webhook, of an open inbox item or of the end of a session."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from yarl import URL

from agents.runs.models import InboxItem, ItemStatus, Run, RunStatus
from agents.runs.serializers import item_json
from agents.runs.sources import sources_of
from chats.bridges import limits
from chats.bridges.deliveries import queue
from chats.bridges.email import digests
from chats.bridges.models import Bridge, Event, Kind
from chats.bridges.recipients import addresses_for
from chats.bridges.wording import approvers_of, arguments_of, headline, outcome_of
from primer_site.core import access
from primer_site.core.errors import Conflict
from primer_site.core.models import User

TEST, DECIDED = "test", "inbox.decided"


@dataclass(frozen=True)
class Notice:
    event: str
    about: str
    subject: str
    text: str
    path: str
    data: dict[str, Any]


def tell_of_item(item: InboxItem) -> None:
    if not item.is_open or not (bridges := _bridges_for(Event.INBOX_OPENED)):
        return
    choices = "\n".join(f"- {choice}" for choice in item.choices)
    text = "\n\n".join(filter(None, [approvers_of(item), item.why, item.question, choices, arguments_of(item)]))
    notice = Notice(Event.INBOX_OPENED, item.id, headline(item), text, item.get_absolute_url(), item_json(item))
    for bridge in bridges:
        if bridge.kind == Kind.EMAIL:
            _send(bridge, notice, digests.hold_back(bridge, item, addresses_for(bridge, item)))
        elif bridge.owner and access.may(bridge.owner, access.VIEW, item):
            _send(bridge, notice, [])


def tell_requester(item: InboxItem) -> None:
    """Named approvers may take days, and the requester will have left the chat by then."""
    if not item.quorums or item.status not in (ItemStatus.APPROVED, ItemStatus.REJECTED):
        return
    if not (item.owner.email and item.owner.is_active):
        return
    subject = f"Your request to run {item.tool} was {item.status}"
    text = "\n\n".join([outcome_of(item), arguments_of(item)])
    notice = Notice(DECIDED, item.id, subject, text, item.get_absolute_url(), {})
    for bridge in _bridges_for(Event.INBOX_OPENED):
        if bridge.kind == Kind.EMAIL:
            _send(bridge, notice, [item.owner.email])


def tell_of_session(run: Run, path: str, facts: dict[str, Any]) -> None:
    """`run` has ended the session whose page is at `path`. A webhook gets `facts` too."""
    failed = run.status == RunStatus.FAILED
    event = Event.SESSION_FAILED if failed else Event.SESSION_COMPLETED
    if run.status == RunStatus.CANCELLED or not (bridges := _bridges_for(event)):
        return
    error = {"code": run.error_code, "detail": run.error_detail} if failed else None
    data = facts | {"id": run.home_id, "run": run.id, "outcome": str(run.status), "output": run.output, "error": error}
    text = run.error_detail if failed else run.output_text + sources_of(run)
    notice = Notice(event, run.home_id, f"A session of {run.name} {run.status}", text, path, data)
    people = list(User.objects.filter(pk=run.user_id, is_active=True).exclude(email=""))
    _tell(bridges, notice, people, lambda user: access.may(user, access.VIEW, run.home))


def tell_of_failed_start(trigger: Any, runs_as: User | None, problem: str, facts: dict[str, Any]) -> None:
    """A trigger could not start its session. It is told as a session that failed, with no id and no run."""
    error = {"code": "firing_failed", "detail": problem}
    data = facts | {"id": None, "run": None, "outcome": str(RunStatus.FAILED), "output": None, "error": error}
    subject = f"The trigger {trigger} could not start a session"
    notice = Notice(Event.SESSION_FAILED, trigger.pk, subject, problem, trigger.get_absolute_url(), data)
    people = [runs_as] if runs_as and runs_as.is_active and runs_as.email else []
    _tell(_bridges_for(notice.event), notice, people, lambda user: access.may(user, access.VIEW, trigger))


def send_test(bridge: Bridge, actor: User) -> None:
    if not bridge.enabled:
        raise Conflict("The bridge is switched off.", "disabled")
    if bridge.kind == Kind.SLACK:
        queue(bridge, TEST, {"method": "auth.test"})
        return
    addresses = [*bridge.recipients, *([actor.email] if actor.email else [])]
    if bridge.kind == Kind.EMAIL and not addresses:
        raise Conflict("There is nobody to mail. Add a recipient, or an email address to your user.", "no_recipient")
    notice = Notice(TEST, "", f"A test of the bridge {bridge.id}", "It works.", bridge.get_absolute_url(), {})
    _send(bridge, notice, addresses)


def _bridges_for(event: str) -> list[Bridge]:
    return [bridge for bridge in Bridge.objects.listening() if event in bridge.events]


def _tell(bridges: list[Bridge], notice: Notice, people: list[User], can_see: Callable[[User], bool]) -> None:
    for bridge in bridges:
        addresses = [user.email for user in people]
        if bridge.owner and bridge.owner.is_active and can_see(bridge.owner):
            _send(bridge, notice, addresses + bridge.recipients)
        elif bridge.kind == Kind.EMAIL:
            _send(bridge, notice, addresses)


def _send(bridge: Bridge, notice: Notice, addresses: list[str]) -> None:
    link = bridge.link(notice.path)
    if bridge.kind == Kind.WEBHOOK:
        queue(bridge, notice.event, notice.data | {"url": link}, about=notice.about, to=URL(bridge.url).host)
        return
    text = notice.text[: limits.MAX_TEXT_IN_MAIL]
    if text != notice.text:
        text += "\n\n[Cut. The link above leads to all of it.]"
    # Our link comes before anything that a model wrote.
    mail = {"subject": f"[primer] {notice.subject}", "body": f"{notice.subject}:\n{link}\n\n{text}\n"}
    for address in {address.lower(): address for address in addresses}.values():
        queue(bridge, notice.event, mail, about=notice.about, to=address)
