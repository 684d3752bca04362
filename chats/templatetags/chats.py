"""`{% load chats %}`: what a chat's owner can do with each message."""

from dataclasses import dataclass

from django import template

from agents.runs.models import Transcript
from agents.runs.pages.entries import Stretch
from chats.forks import versions
from chats.models import CHAT, Feedback
from primer_site.core import access
from primer_site.core.models import User

register = template.Library()


@dataclass(frozen=True)
class Controls:
    rating: str
    stepper: versions.Stepper | None


@register.simple_tag
def owners_controls(transcript: Transcript, stretch: Stretch, user: User) -> dict[int, Controls]:
    """By seq. Empty for a reader, and for any other kind of transcript."""
    if transcript.kind != CHAT or not stretch.entries or not access.may(user, access.CHANGE, transcript):
        return {}
    messages = [entry.message for entry in stretch.entries]
    answers = [message.pk for message in messages if message.role == "assistant"]
    ratings = dict(Feedback.objects.filter(message__in=answers).values_list("message", "rating"))
    steppers = versions.by_seq(transcript)
    return {each.seq: Controls(ratings.get(each.pk, ""), steppers.get(each.seq)) for each in messages}
