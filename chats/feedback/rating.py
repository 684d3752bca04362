import json
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.text import Truncator

from agents import validation
from agents.models import Agent
from agents.replays.models import Check
from agents.replays.recordings import agent_of_turn, script_of
from agents.runs.models import Message, MessageRole, Run
from agents.runs.state.tree import locked
from chats.models import Chat, Feedback, Rating
from primer_site.core import access
from primer_site.core.db import locks
from primer_site.core.errors import Conflict, refusing_lost_references
from primer_site.core.models import User

MAX_COMMENT_LENGTH = 2_000
# Of a bad answer, since a condition's length is limited.
START_COMPARED = 200


def find_answer(chat: Chat, user: User, seq: int) -> Message:
    access.require(user, access.USE, chat)
    message = get_object_or_404(Message, transcript=chat.pk, seq=seq)
    if message.role != MessageRole.ASSISTANT:
        raise ValidationError(
            f"Only an answer can be rated, and this message's role is {message.role}.", "not_an_answer"
        )
    return message


@refusing_lost_references()
def rate(answer: Message, user: User, rating: str, comment: str = "", send_turn: bool = False) -> Feedback:
    """It replaces what the user said of this answer before, and so may take back a turn that they had sent."""
    # An agent made later under the same id is another agent.
    agent = Agent.objects.filter(id=answer.agent, created_at__lte=answer.created_at).first()
    if agent is None:
        raise Conflict(f"The agent {answer.agent} has been deleted.", "agent_deleted")
    run = Run.objects.filter(id=answer.run_id).select_related("version").first()
    step = run and run.steps.filter(message_seq=answer.seq).first()
    version = (step and step.version) or (run and run.version) or agent.version_at(answer.created_at)
    fields: dict[str, Any] = {"agent": agent, "version": version.number, "rating": rating, "comment": comment}
    fields |= {"sent_by": "", "answer": "", "script": None, "updated_at": timezone.now()}
    if send_turn:
        fields |= {"sent_by": user.username, "answer": answer.content, "script": _script(answer, run)}
    with locked(answer.transcript_id):
        return Feedback.objects.update_or_create(message=answer, defaults=fields)[0]


def _script(answer: Message, run: Run | None) -> dict[str, Any]:
    if run:
        agent_of_turn(run)
        return asdict(script_of(run))
    if script := Feedback.objects.filter(message=answer).values_list("script", flat=True).first():
        return script
    raise Conflict("This turn's run is no longer stored, so it can be rated but not sent.", "run_deleted")


def counts_by_version(feedback: QuerySet[Feedback]) -> QuerySet[Any]:
    counts = {rating: Count("id", filter=Q(rating=rating)) for rating in Rating.values}
    return feedback.values("agent", "version").annotate(**counts).order_by("agent", "-version")


@transaction.atomic
def make_check(feedback: Feedback, actor: User) -> Check:
    """After a good answer it expects the same tools. After a bad one, it expects another answer."""
    locks.take_definitions()
    feedback = get_object_or_404(Feedback, pk=feedback.pk)
    if feedback.made_check:
        return feedback.made_check
    if feedback.script is None:
        raise Conflict("Its user did not send this turn.", "not_sent")
    description = Truncator(" ".join(feedback.comment.split()) or f"Rated {feedback.rating} by a user").chars(300)
    check = Check(agent=feedback.agent, description=description, **feedback.script)
    if feedback.rating == Rating.UP:
        called = list(dict.fromkeys(entry["tool"] for entry in check.recording if not entry.get("is_error")))
        check.must_call = [tool for tool in called if tool not in validation.unlisted_tools(called)]
    elif start := feedback.answer[:START_COMPARED]:
        check.conditions = [f"!output.startsWith({json.dumps(start, ensure_ascii=False)})"]
    check.commit(actor)
    Feedback.objects.filter(pk=feedback.pk).update(made_check=check)
    return check
