"""Claude takes a thinking block back only after the very system prompt, tools and messages that it was written after.

So each block is stored with a digest of those, and is left out once a compaction or an edit has changed them.
"""

import hashlib
from dataclasses import replace
from typing import Any

from agents.providers.events import Answer, Prompt, PromptMessage
from agents.providers.json_codec import encode


def without_stale_thinking(prompt: Prompt, source: str) -> Prompt:
    if not any(message.reasoning and message.reasoning.source == source for message in prompt.messages):
        return prompt
    digest, messages = _opening(prompt), []
    turn_start = max((place for place, each in enumerate(prompt.messages) if each.role == "user"), default=0)
    for place, message in enumerate(prompt.messages):
        if reasoning := message.reasoning:
            written_after = reasoning.opaque.get("prefix")
            # A block with no digest is worth the risk only in the turn that is going, which may need it.
            is_good = written_after == digest.hexdigest() if written_after else place > turn_start
            message = message if is_good and reasoning.source == source else replace(message, reasoning=None)
        _add(digest, message, source)
        messages.append(message)
    return replace(prompt, messages=tuple(messages))


def with_prefix(answer: Answer, sent: Prompt) -> Answer:
    if not (reasoning := answer.reasoning):
        return answer
    digest = _opening(sent)
    for message in sent.messages:
        _add(digest, message, reasoning.source)
    return replace(answer, reasoning=replace(reasoning, opaque=reasoning.opaque | {"prefix": digest.hexdigest()}))


def _opening(prompt: Prompt) -> Any:
    tools = [[tool.id, tool.description, tool.input_schema] for tool in prompt.tools]
    return hashlib.blake2b(encode([prompt.system, tools]), digest_size=12)


def _add(digest: Any, message: PromptMessage, source: str) -> None:
    calls = [[call.id, call.tool, call.arguments] for call in message.calls]
    has_thinking = bool(message.reasoning and message.reasoning.source == source)
    digest.update(encode([message.role, message.content, calls, has_thinking, [each.name for each in message.images]]))
