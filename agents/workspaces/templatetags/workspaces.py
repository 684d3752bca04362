"""`{% load workspaces %}`: the files under a chat's answers."""

from django import template

from agents.runs.models import Transcript
from agents.runs.pages.entries import Stretch
from agents.workspaces.conversations import owns_workspace
from agents.workspaces.made_files import Made, made_in
from agents.workspaces.models import Workspace

register = template.Library()


@register.simple_tag
def files_made(transcript: Transcript, stretch: Stretch) -> dict[int, Made]:
    """By the seq of the message that they go under: a turn's last answer, or its last notice if it has none."""
    if not (transcript.workspace_id and owns_workspace(transcript)):
        return {}
    last: dict[str, int] = {}
    for entry in stretch.entries:
        if entry.cards:
            last.pop(entry.message.run_id, None)
        elif entry.message.role in ("assistant", "notice"):
            last[entry.message.run_id] = entry.message.seq
    workspace = Workspace.objects.filter(pk=transcript.workspace_id).first() if last else None
    return {last[turn]: made for turn, made in made_in(workspace, last).items()} if workspace else {}


@register.filter
def under(made: dict[int, Made], seq: int) -> Made | None:
    return made.get(seq) if made else None
