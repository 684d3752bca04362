"""Moves, which say what a worker does next for a run, and the kinds of run that choose them."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from agents.providers import outages
from agents.providers.endpoint import Endpoint
from agents.providers.events import Answer, ModelError, Prompt
from agents.runs.models import Run
from agents.runs.prompt.history import History
from agents.runs.state.tree import Tree
from primer_site.core.registry import Registry
from toolsets.contract import CallContext, Tool, Toolset


@dataclass(frozen=True)
class Ask:
    """Call the model."""

    endpoint: Endpoint
    system: str
    history: History
    tools: tuple[Tool, ...]
    tools_left_out: tuple[str, ...]
    temperature: float | None
    max_output_tokens: int | None
    compaction_prompt: str
    # The steps stored before it, the transcript's last seq, and the seq past which user messages are the request.
    steps_before: int
    saw_seq: int
    start_seq: int
    stop: tuple[str, ...] = ()
    # This transcript's last request was refused, or an earlier one held something that had to be left out.
    was_refused: bool = False
    reasoning_effort: str = ""
    output_schema: dict[str, Any] | None = None
    is_correction: bool = False
    # The model is not the agent's first choice; another is left to try if this one is down.
    is_fallback: bool = False
    has_fallback: bool = False
    # If this fallback proves unusable, the step can go on to another model, or back to the first.
    can_be_passed_over: bool = False

    def falls_back_on(self, error: ModelError) -> bool:
        is_unusable = self.can_be_passed_over and error.code in outages.UNUSABLE
        return is_unusable or (self.has_fallback and outages.is_outage(error))

    @property
    def prompt(self) -> Prompt:
        return Prompt(
            self.system,
            self.history.messages,
            self.tools,
            self.temperature,
            self.max_output_tokens,
            self.stop,
            self.reasoning_effort,
            self.output_schema,
            self.is_correction,
        )


@dataclass(frozen=True)
class Reply:
    """What came of one model call."""

    ask: Ask
    answer: Answer
    started_at: datetime
    first_token_at: datetime | None = None


@dataclass(frozen=True)
class Order:
    """A call to make now. It is already stored as started."""

    toolset: Toolset
    tool: Tool
    arguments: dict[str, Any]
    context: CallContext


@dataclass(frozen=True)
class Dispatch:
    """Make these calls, then wait until any call in hand ends."""

    orders: tuple[Order, ...] = ()
    # Other calls of the step are parked, and may be settled meanwhile.
    others_parked: bool = False


@dataclass(frozen=True)
class Compact:
    """Summarise the history now, and ask nothing."""

    ask: Ask


@dataclass(frozen=True)
class Prepare:
    """Do what must come before the conversation's first move, such as a clone. The work may raise a Refusal."""

    work: Callable[[], Awaitable[None]]


Move = Ask | Dispatch | Compact | Prepare


@dataclass(frozen=True)
class Allowlist:
    """The tools that a run may call now, and the fingerprints that its agent pinned."""

    tools: Sequence[str] = ()
    pins: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RunKind:
    """Each function is called with the tree locked."""

    # Given the ids of the calls that this worker has in flight. None lets go of the run, which then waits.
    next_move: Callable[[Tree, Run, Collection[str]], Move | None]
    # Given the parent and the child. It is not called when the parent has ended too.
    child_ended: Callable[[Tree, Run, Run], None] = lambda tree, parent, child: None
    # Called on a failed run that has just been queued again.
    retried: Callable[[Tree, Run], None] = lambda tree, run: None
    allowlist: Callable[[Tree, Run], Allowlist] = lambda tree, run: Allowlist()
    # The agent or graph that the run's user must still be allowed to run, if there is one.
    definition: Callable[[Run], Any] = lambda run: None


TURN, COMPACTION, REPLAY = "turn", "compaction", "replay"
kinds: Registry[RunKind] = Registry()
