"""What a toolset is: an id, a listing and a call."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

SEPARATOR = "__"
# As a tool's target: after untrusted text, any call asks.
ANY_CALL = "*"


@dataclass(frozen=True)
class Tool:
    toolset: str
    name: str
    description: str
    input_schema: dict[str, Any]
    # A call that was in flight at a crash is simply made again.
    safe_to_repeat: bool = False
    # One step's calls to this tool's toolset run one after another.
    in_order: bool = False
    # Set where the listing is someone else's to change, and so is pinned. It covers what was last listed.
    fingerprint: str = field(default="", compare=False)
    # The description and schema above are a pin's, and the server now lists others.
    has_changed: bool = False
    # Its marks for the guard, which docs/guard.md explains. None leaves one to be guessed.
    trusted: bool = False
    acts: bool | None = None
    targets: tuple[str, ...] | None = None
    # A hint for the guess: its ids say what is destroyed.
    destroys: bool = False
    # For built-in tools through which nothing leaves primer.
    stays_inside: bool = False

    @property
    def id(self) -> str:
        return f"{self.toolset}{SEPARATOR}{self.name}"


@dataclass(frozen=True)
class Form:
    """What a server asks of the user during a call: the fields of `schema`, or else a visit to `url`."""

    message: str
    schema: dict[str, Any] | None = None
    url: str = ""


@dataclass(frozen=True)
class Resumption:
    """What a call that returned `NeedsInput` gets when it is made again. An answer is as MCP's elicitation has it."""

    state: str | None
    answers: dict[str, dict[str, Any]]


async def _always() -> None: ...


async def _nobody_answers(form: Form) -> dict[str, Any]:
    return {"action": "cancel"}


@dataclass(frozen=True)
class CallContext:
    """On whose behalf tools are listed or called. `call_id` is empty unless it is about one call."""

    call_id: str
    run_id: str
    transcript_id: str
    agent_id: str
    username: str
    workspace_id: str = ""
    role: str = field(default="member", kw_only=True)
    groups: tuple[str, ...] = field(default=(), kw_only=True)
    email: str = field(default="", kw_only=True)
    # The customer for whom the user's own product runs the agent, or "".
    end_user: str = field(default="", kw_only=True)
    # Where a limited token started the run: the only agents that it may reach.
    only_agents: tuple[str, ...] | None = field(default=None, kw_only=True)
    # Someone other than the user has fired or steered the run, so it gets nobody's personal credentials.
    is_steered_by_others: bool = field(default=False, kw_only=True)
    resumption: Resumption | None = field(default=None, kw_only=True, repr=False)
    # Shows how far the call has come on its card: words, how much is done, and of how much. Call it on the event loop.
    report: Callable[[str, float, float | None], None] = field(
        default=lambda *_: None, kw_only=True, compare=False, repr=False
    )
    # Asks the user while the call stays under way. Unlike `NeedsInput`, it holds the worker, so it has a timeout.
    ask: Callable[[Form], Awaitable[dict[str, Any]]] = field(
        default=_nobody_answers, kw_only=True, compare=False, repr=False
    )
    # Await it between slow preparations and a side effect. It cancels the call if this worker has lost the run.
    confirm: Callable[[], Coroutine[Any, Any, None]] = field(default=_always, compare=False, repr=False)


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str
    # Set by the loop: the same picture in a form that providers take, as its media type and base64.
    for_models: tuple[str, str] | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True)
class Result:
    """The whole result. The loop cuts it to fit the model, and keeps the rest for people."""

    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    # For a tool whose results differ in who can have written them. None leaves it to the tool's mark.
    is_trusted: bool | None = field(default=None, kw_only=True)
    # The resources that it links to, which its toolset can read.
    links: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Unknown:
    """The call was sent and no answer came, so it may or may not have happened."""

    reason: str


@dataclass(frozen=True)
class Wait:
    """Park the call. `begin` creates what it waits for, in the transaction that parks it."""

    begin: Callable[[], None]


@dataclass(frozen=True)
class EndTurn:
    """End the turn after this step. `apply` runs in the transaction that stores `text` as the result."""

    text: str
    apply: Callable[[], None]


@dataclass(frozen=True)
class Relisted:
    """The call was not sent, since its server no longer lists the tool as the gate saw it. It is gated again."""


@dataclass(frozen=True)
class NotConnected:
    """The call was not made. It waits until the user has connected their own account to this toolset."""

    toolset: str


@dataclass(frozen=True)
class NeedsInput:
    """The call waits until the user has answered each form, and is then made again with a `Resumption`."""

    forms: dict[str, Form]
    state: str | None


Outcome = Result | Unknown | Wait | EndTurn | Relisted | NotConnected | NeedsInput


class ToolError(Exception):
    """Raised by a tool, `Wait.begin` or `EndTurn.apply`. The model gets its text as an error result."""


@runtime_checkable
class Toolset(Protocol):
    @property
    def id(self) -> str: ...

    def tools(self) -> Sequence[Tool]:
        """Every tool that it has. This may read the database, and never the network."""

    async def call(self, name: str, arguments: dict[str, Any], context: CallContext) -> Outcome:
        """Run one call, on a worker. Its arguments have passed the schema and the gate."""


class PerCallerToolset(Toolset, Protocol):
    """A toolset that does not offer every tool to everyone."""

    def tools_for(self, context: CallContext) -> Sequence[Tool]:
        """Those of `tools()` that this caller gets. It is asked before each model call, and before a step's calls.

        It runs inside a write transaction, so it must be quick, and must never use the network.
        """
