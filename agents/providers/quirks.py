"""What only some servers refuse. A worker learns it from a refusal, and remembers it for the model's later calls."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import lru_cache

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, Prompt
from agents.providers.json_codec import encode
from agents.providers.known_models import Known, known


class Quirk(StrEnum):
    NEEDS_RESPONSES = auto()
    ALTERNATES = auto()
    NO_STREAM_OPTIONS = auto()
    MAX_COMPLETION_TOKENS = auto()
    NO_CACHE_MARKS = auto()
    NO_EAGER_ARGUMENTS = auto()
    NO_ENCRYPTED_REASONING = auto()
    NO_SUMMARY = auto()
    THINKS_BY_BUDGET = auto()
    NO_TEMPERATURE = auto()
    NO_STOP = auto()
    NO_SCHEMA = auto()
    NO_EFFORT = auto()
    NO_PAST_REASONING = auto()
    # Of one conversation, and so never remembered.
    STALE_REASONING = auto()


def _has_reasoning(endpoint: Endpoint, prompt: Prompt) -> bool:
    return any(message.reasoning for message in prompt.messages)


# The words of the refusal, and whether a request has what they are about. The first that fits is tried first.
SIGNS: dict[Quirk, tuple[str, Callable[[Endpoint, Prompt], object]]] = {
    Quirk.NEEDS_RESPONSES: (
        r"v1/responses|responses api|chatCompletion operation does not work",
        lambda endpoint, _: endpoint.kind.has_responses and not endpoint.protocol,
    ),
    Quirk.ALTERNATES: (r"alternate|unexpected role|successive user|consecutive (user|messages)", lambda *_: True),
    Quirk.NO_STREAM_OPTIONS: (r"stream_options|include_usage", lambda *_: True),
    Quirk.MAX_COMPLETION_TOKENS: (r"use '?max_completion_tokens", lambda *_: True),
    Quirk.NO_CACHE_MARKS: (r"cache_control|cachePoint|prompt.cach", lambda *_: True),
    Quirk.NO_EAGER_ARGUMENTS: (r"eager_input_streaming", lambda *_: True),
    Quirk.NO_ENCRYPTED_REASONING: (r"encrypted content is not supported", lambda *_: True),
    Quirk.STALE_REASONING: (r"signature|encrypted.content|of type 'reasoning'|cannot be modified", _has_reasoning),
    Quirk.NO_SUMMARY: (r"reasoning.summar", lambda _, prompt: prompt.reasoning_effort),
    Quirk.THINKS_BY_BUDGET: (r"adaptive|thinking.?level", lambda _, prompt: prompt.reasoning_effort),
    Quirk.NO_TEMPERATURE: (
        r"(unsupported|unrecognized|unknown)\b.{0,30}temperature|temperature.{0,30}(deprecated|not (support|permit))",
        lambda _, prompt: prompt.temperature is not None,
    ),
    Quirk.NO_STOP: (r"unsupported parameter: '?stop|not support.*\bstop\b", lambda _, prompt: prompt.stop),
    Quirk.NO_SCHEMA: (r"schema|format|grammar|mime.?type|structured output", lambda _, prompt: prompt.output_schema),
    Quirk.NO_EFFORT: (r"effort|think|'(none|low|medium|high)'", lambda _, prompt: prompt.reasoning_effort),
    Quirk.NO_PAST_REASONING: (r"reasoning_content|[.'\"]reasoning\b", _has_reasoning),
}
# As Anthropic, Groq, DeepSeek, OpenAI and Bedrock name the most that a model can write.
OUTPUT_CAP = re.compile(
    r"max\w*[ _]tokens.*?"
    r"(?:\d > |less than or equal to `?|range of max_tokens is \[1, |at most |model limit of )(\d{2,9})",
    re.IGNORECASE,
)


@dataclass
class Lessons:
    quirks: set[Quirk] = field(default_factory=set)
    most_output: int | None = None


@lru_cache(maxsize=1024)
def _remembered(*key: object) -> Lessons:
    return Lessons()


class Learner:
    """For the attempts at one request. What it learns is kept only once a request that heeds it has been answered."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt) -> None:
        self.endpoint, self.prompt = endpoint, prompt
        # A server may take one schema or effort, and refuse another.
        schema = hash(encode(prompt.output_schema))
        self.kept = _remembered(endpoint.base_url, endpoint.source, endpoint.revision, prompt.reasoning_effort, schema)
        self.quirks, self.most_output = set(self.kept.quirks), self.kept.most_output

    def attempt(self) -> tuple[Endpoint, Prompt]:
        endpoint, prompt, quirks = self.endpoint, self.prompt, self.quirks
        if not (quirks or self.most_output or endpoint.kind.route):
            return endpoint, prompt
        model = known(endpoint.kind.name, endpoint.model) if endpoint.kind.route else Known()
        forgets = quirks & {Quirk.NO_PAST_REASONING, Quirk.STALE_REASONING}
        takes_temperature = Quirk.NO_TEMPERATURE not in quirks and "sampling_params" not in model.lacks
        return replace(endpoint, quirks=tuple(quirks)), replace(
            prompt,
            messages=tuple(replace(each, reasoning=None) for each in prompt.messages) if forgets else prompt.messages,
            temperature=prompt.temperature if takes_temperature else None,
            stop=() if Quirk.NO_STOP in quirks else prompt.stop,
            reasoning_effort="" if Quirk.NO_EFFORT in quirks else prompt.reasoning_effort,
            output_schema=None if Quirk.NO_SCHEMA in quirks else prompt.output_schema,
            max_output_tokens=self._cap(self.most_output or model.most_output),
        )

    def _cap(self, most: int | None) -> int | None:
        """An agent's cap is for a whole turn, and providers refuse one above what the model can write at once."""
        if asked := self.prompt.max_output_tokens:
            return min(asked, most or asked)
        # Claude's API demands a cap, and Bedrock's own is low.
        return most if self.endpoint.is_claude or self.endpoint.kind.name == "bedrock" else None

    def learn_from(self, error: ModelError) -> bool:
        """Whether another attempt may get past it."""
        if error.code not in ("bad_request", "not_found", "server_error"):
            return False
        if (cap := OUTPUT_CAP.search(error.detail)) and int(cap[1]) < (self.most_output or 10**9):
            self.most_output = int(cap[1])
            return True
        for quirk, (words, applies) in SIGNS.items():
            is_named = quirk not in self.quirks and re.search(words, error.detail, re.IGNORECASE)
            if is_named and applies(self.endpoint, self.prompt):
                self.quirks.add(quirk)
                return True
        return False

    def remember(self) -> None:
        self.kept.quirks |= self.quirks - {Quirk.STALE_REASONING}
        self.kept.most_output = self.most_output
