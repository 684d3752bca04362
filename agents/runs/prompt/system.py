"""The system prompt of a request: the agent's own text, then whatever features add, each after a blank line."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.models import AgentVersion
from agents.runs.models import Run, Transcript
from primer_site.core.registry import Registry


@dataclass(frozen=True)
class SystemPart:
    # Lower comes first. Put what changes often last, so that providers can cache what is before it.
    position: int
    # Empty text adds nothing.
    text: Callable[[AgentVersion, Transcript], str]


@dataclass(frozen=True)
class RunPart:
    """A part that depends on the run, such as on when it began. It must not change between the run's steps."""

    position: int
    text: Callable[[AgentVersion, Run], str]
    # Only for the model. Pages leave it out, since others than the run's user may read them.
    is_private: bool = False


AGENTS_OWN = SystemPart(0, lambda version, transcript: version.system_text)
# What a session, a graph's node or a /v1 client added when the transcript began.
TRANSCRIPTS_OWN = SystemPart(100, lambda version, transcript: transcript.system_suffix)

system_parts: Registry[SystemPart | RunPart] = Registry()


def system_prompt(version: AgentVersion, run: Run, transcript: Transcript, *, for_page: bool = False) -> str:
    def text_of(part: SystemPart | RunPart) -> str:
        if isinstance(part, SystemPart):
            return part.text(version, transcript)
        return "" if for_page and part.is_private else part.text(version, run)

    return "\n\n".join(filter(None, map(text_of, sorted(system_parts, key=lambda part: part.position))))
