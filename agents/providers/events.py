"""The neutral form of a request to a model, and the typed events that come back from every kind."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from toolsets.contract import Tool


@dataclass(frozen=True)
class Call:
    """A tool call. `id` is ours, never the provider's, and `tool` is a scoped id, never an alias."""

    id: str
    tool: str
    arguments: dict[str, Any]
    # Why the call cannot run, when its arguments were not a JSON object. They are then `{}`.
    problem: str = ""


@dataclass(frozen=True)
class Reasoning:
    """A model's thinking. It goes back unchanged to the model named in `source`, and to no other."""

    source: str
    text: str = ""
    # Thinking blocks and call signatures, as JSON that only this package reads.
    opaque: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Image:
    name: str
    media_type: str
    # Its name in Django's default storage.
    stored_as: str = ""
    # In base64, for one that is kept in a row instead.
    data: str = field(default="", repr=False)


@dataclass(frozen=True)
class PromptMessage:
    role: Literal["user", "assistant", "tool"]
    content: str
    calls: tuple[Call, ...] = ()
    call_id: str = ""
    is_error: bool = False
    reasoning: Reasoning | None = None
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Prompt:
    """Each call in `messages` is followed by its result. Roles need not alternate."""

    system: str
    messages: tuple[PromptMessage, ...]
    tools: tuple[Tool, ...] = ()
    temperature: float | None = None
    max_output_tokens: int | None = None
    stop: tuple[str, ...] = ()
    # none, low, medium or high. Empty leaves it to the model.
    reasoning_effort: str = ""
    # What the final answer must fit. The system prompt says so too, since not every server can enforce it.
    output_schema: dict[str, Any] | None = None
    # The model has done with its tools, and is only asked for its answer again.
    is_correction: bool = False


@dataclass(frozen=True)
class Usage:
    input_tokens: int
    output_tokens: int
    estimated: bool = False
    # The first two are part of the input, and the third of the output.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    # In US dollars, where the provider says what it charged.
    cost: float | None = None


class Finish(StrEnum):
    STOP = "stop"
    LENGTH = "length"
    FILTERED = "content_filter"


@dataclass(frozen=True, slots=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class Progress:
    """What the request waits for, in words for a person: a free slot, a download, the model's thinking."""

    detail: str


@dataclass(frozen=True)
class Retrying:
    """The attempt failed and another follows. The text so far is void."""

    detail: str


@dataclass(frozen=True)
class Answer:
    """The last event of a stream that ended properly."""

    text: str
    calls: tuple[Call, ...]
    finish: Finish
    usage: Usage
    reasoning: Reasoning | None = None
    # The model wrote a call into its text, where its server should have read it out.
    has_unparsed_call: bool = False
    # The names of the prompt's images that the model was not sent.
    unseen_images: tuple[str, ...] = ()

    @property
    def is_refusal(self) -> bool:
        """A filter stopped it before it began, which is how some providers refuse a prompt."""
        return self.finish == Finish.FILTERED and not (self.text.strip() or self.calls)


Event = TextDelta | Progress | Retrying | Answer


class ModelError(Exception):
    """The model gave no answer. `detail` says why, and holds no secret."""

    # What had come of an answer that broke off.
    broken_text = ""
    # The seconds that the server asks to wait.
    retry_after = 0.0

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class PromptTooLong(ModelError):
    def __init__(self, detail: str) -> None:
        super().__init__("prompt_too_long", detail)


class KeptWaiting(ModelError):
    """The provider asks for a longer pause than is worth holding a worker for."""

    def __init__(self, code: str, detail: str, seconds: float) -> None:
        super().__init__(code, detail)
        self.seconds = seconds
