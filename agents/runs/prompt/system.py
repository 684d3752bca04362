"""The system prompt of a request: the agent's own text, then whatever features add, each after a blank line."""

from collections.abc import Callable
from dataclasses import dataclass

from agents.models import AgentVersion
from agents.runs.models import Transcript
from primer_site.core.registry import Registry


@dataclass(frozen=True)
class SystemPart:
    # Lower comes first. Put what changes often last, so that providers can cache what is before it.
    position: int
    # Empty text adds nothing.
    text: Callable[[AgentVersion, Transcript], str]


AGENTS_OWN = SystemPart(0, lambda version, transcript: version.system_text)
# What a session, a graph's node or a /v1 client added when the transcript began.
TRANSCRIPTS_OWN = SystemPart(100, lambda version, transcript: transcript.system_suffix)

system_parts: Registry[SystemPart] = Registry()


def system_prompt(version: AgentVersion, transcript: Transcript) -> str:
    in_order = sorted(system_parts, key=lambda part: part.position)
    return "\n\n".join(text for part in in_order if (text := part.text(version, transcript)))
