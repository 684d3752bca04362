from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Annotated

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from pydantic import Field

from agents.memory.models import MAX_MEMORIES, MAX_TEXT_LENGTH, Memory, cleaned_text
from agents.memory.recall import Scope, scope_of
from agents.runs.models import Run
from agents.runs.state.moves import REPLAY
from primer_site.core.errors import words_of
from primer_site.core.models import User
from toolsets.contract import ANY_CALL, CallContext, Tool, ToolError
from toolsets.functions import FunctionToolset


class MemoryToolset(FunctionToolset):
    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        run = Run.objects.select_related("home", "transcript").filter(id=context.run_id).first()
        # A replay makes no call, and must be offered what its original was.
        if run is None or run.kind == REPLAY:
            return self.tools()
        if scope_of(run) is None:
            return []
        if context.end_user and not run.transcript.is_untrusted:
            # The end user's own words are the only untrusted text, and what is saved reaches nobody but them.
            return [replace(tool, stays_inside=True, targets=()) for tool in self.tools()]
        return self.tools()


# The results are trusted, and so hold no word of a memory: it would then count as named.
toolset = MemoryToolset("memory", trusted=True, acts=True, targets=[ANY_CALL], in_order=True, safe_to_repeat=True)


def _scope(context: CallContext) -> Scope:
    if scope := scope_of(Run.objects.select_related("home").get(id=context.run_id)):
        return scope
    raise ToolError("There is no memory here, since other people can read this conversation.")


@toolset.tool
def save(
    context: CallContext,
    text: Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH, description="One fact, in a sentence.")],
) -> str:
    """Remember a lasting fact or preference of the person you are talking to, for your later conversations with them.

    They see what you save. Never save a secret. To correct a memory, forget it and save the new one.
    """
    scope = _scope(context)
    try:
        text = cleaned_text(text)
    except ValidationError as error:
        raise ToolError(words_of(error)) from None
    with transaction.atomic():
        User(pk=scope.user_id).lock()
        kept = scope.memories().filter(forgotten_at=None)
        if (memory := kept.filter(text=text).first()) is None:
            if kept.count() >= MAX_MEMORIES:
                raise ToolError(f"The memory is full, at {MAX_MEMORIES} facts. Forget one that matters less first.")
            memory = Memory.objects.create(text=text, **asdict(scope))
    return f"Saved as {memory.id}."


@toolset.tool
def forget(
    context: CallContext, id: Annotated[str, Field(max_length=100, description="As your notes give it: memory-….")]
) -> str:
    """Forget one of your notes on the person you are talking to."""
    named = _scope(context).memories().filter(id=id.strip())
    # One that is forgotten already counts too, so that the call can be repeated after a crash.
    if not (named.filter(forgotten_at=None).update(forgotten_at=timezone.now()) or named.exists()):
        raise ToolError("You have no memory with that id.")
    return "Forgotten."
