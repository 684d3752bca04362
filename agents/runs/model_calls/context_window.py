"""How full a request is, and where to cut its history. Nothing here calls a model or reads a row."""

import json
from collections.abc import Iterable, Sequence

from agents.providers.adapters.common.images import TOKENS_PER_IMAGE
from agents.providers.events import PromptMessage
from agents.runs.prompt.history import Cut, Entry, History
from agents.runs.state.moves import Ask
from primer_site.core.text import estimate_tokens

# Of the space for history: how full it is when it is compacted, and how much recent history is kept whole.
FULL_SHARE = 0.9
KEPT_SHARE = 0.35
# Less than this share of the space is not worth a model call, unless the prompt would not fit.
MIN_SHARE_TO_COMPACT = 0.15
USUAL_ANSWER_TOKENS = 4096
TOKENS_AROUND_MESSAGE = 8
TOKENS_AROUND_CALL = 25
LEAST_SPACE = 200


def tokens_in(messages: Iterable[PromptMessage]) -> int:
    total = 0
    for message in messages:
        total += TOKENS_AROUND_MESSAGE + estimate_tokens(message.content) + TOKENS_PER_IMAGE * len(message.images)
        for call in message.calls:
            total += TOKENS_AROUND_CALL + estimate_tokens(call.tool + json.dumps(call.arguments, ensure_ascii=False))
        if message.reasoning:
            total += estimate_tokens(message.reasoning.text)
    return total


def answer_room(ask: Ask) -> int:
    return min(ask.max_output_tokens or USUAL_ANSWER_TOKENS, ask.endpoint.context_window // 4)


def space_for_history(ask: Ask) -> int:
    """What the system prompt, the tools and the answer leave of the window."""
    tools = json.dumps([[tool.id, tool.description, tool.input_schema] for tool in ask.tools], ensure_ascii=False)
    fixed = estimate_tokens(ask.system) + estimate_tokens(tools) + TOKENS_AROUND_CALL * len(ask.tools)
    return max(ask.endpoint.context_window - answer_room(ask) - fixed, LEAST_SPACE)


def oldest_part(history: History, space: int, start_seq: int) -> list[Entry]:
    """What to summarise so that the rest fits well within `space`. The turn's request is never part of it."""
    entries = history.entries
    older = entries[: _edge(entries, space)]
    return [entry for entry in older if entry.message.role != "user" or entry.seq <= start_seq]


def _edge(entries: Sequence[Entry], space: int) -> int:
    """The start of a turn if one is near enough, else of a step. Never a result, which must follow its call."""
    edge = turn_edge = len(entries)
    tokens = 0
    for index in reversed(range(len(entries))):
        message = entries[index].message
        tokens += tokens_in([message])
        # The latest step stays whole as long as it fits at all.
        if tokens > (space * KEPT_SHARE if edge < len(entries) else space * FULL_SHARE):
            break
        if message.role != "tool":
            edge = index
        if message.role == "user":
            turn_edge = index
    return turn_edge if turn_edge < len(entries) else edge


def cut_through(history: History, part: Sequence[Entry]) -> Cut:
    """The cut that covers `part` and all that was covered before. It has no summary yet."""
    before = history.cut or Cut(0, 0, 0)
    user_seq = max((entry.seq for entry in part if entry.message.role == "user"), default=before.user_seq)
    other_seq = max((entry.seq for entry in part if entry.message.role != "user"), default=before.other_seq)
    return Cut(0, user_seq, other_seq)
