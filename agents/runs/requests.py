"""Turns that an outside client asks for and waits on. Each has a transcript of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from agents.models import Agent
from agents.runs import limits
from agents.runs.lifecycle import start_turn
from agents.runs.models import MessageRole, Run, RunStatus, Transcript
from agents.runs.tree import locked
from agents.runs.waiting import parked_or_ended, unparked
from primer_site.core import access
from primer_site.core.ids import new_id
from primer_site.core.models import User

REQUEST = "request"


@dataclass(frozen=True)
class Said:
    role: str
    text: str


@transaction.atomic
def start_request(user: User, agent: Agent, conversation: Sequence[Said], system: str = "") -> Run:
    """`conversation` ends with the user's words, and `system` follows the agent's own prompt."""
    access.require(user, access.USE, agent)
    fields = {"kind": REQUEST, "owner": user, "agent": agent, "system_suffix": system}
    with locked(Transcript.objects.create(id=new_id(REQUEST, 20), **fields).id) as tree:
        home = tree.home
        for said in conversation:
            if said.role == MessageRole.USER:
                home.asked_seq = tree.append(home, said.role, said.text, author=user.username).seq
            else:
                home.read_seq = tree.append(home, said.role, said.text, saw_seq=home.last_seq).seq
        return start_turn(tree, home, agent)


async def ended_or_left_parked(run: Run) -> Run | None:
    """The run once it has ended, or has waited too long for a person. None if it was deleted."""
    while True:
        now = await parked_or_ended(run, limits.MAX_WAIT_SECONDS)
        if now and now.status_shown == RunStatus.PARKED:
            now = await unparked(run, limits.PARKED_REQUEST_SECONDS)
        if now is None or not now.is_live or now.status_shown == RunStatus.PARKED:
            return now


def text_for_client(run: Run, origin: str) -> str:
    """`origin` is the address at which the client reached primer."""
    if run.status == RunStatus.COMPLETED:
        return run.output_text
    link = f"{settings.PRIMER_PUBLIC_URL or origin}{run.get_absolute_url()}"
    if run.is_live:
        return f"The run is parked, waiting for a person's approval or answer. It goes on once that is given: {link}"
    if run.status == RunStatus.CANCELLED:
        return f"The run was cancelled: {link}"
    return f"The run failed. {run.error_detail} See {link}"
