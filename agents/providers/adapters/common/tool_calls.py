"""Puts tool calls together from their streamed pieces, however a server labels them."""

import json
from dataclasses import dataclass, field
from typing import Any

from agents.providers.adapters.common.wire_names import new_call_id
from agents.providers.events import Call, ModelError
from primer_site.core.text import storable

MAX_CALLS = 1_000
MAX_NAME_LENGTH = 200


@dataclass
class Draft:
    their_id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    signature: dict[str, Any] = field(default_factory=dict)
    # It repeats the id and name of a finished call: a second call if arguments follow, else only an echo.
    repeats: bool = False
    id: str = field(default_factory=new_call_id)

    def is_whole(self) -> bool:
        if not (self.arguments and self.arguments[-1].rstrip().endswith("}")):
            return False
        return not parse_arguments("".join(self.arguments))[1]


class CallDrafts:
    def __init__(self, tool_ids: dict[str, str]) -> None:
        self.tool_ids = tool_ids
        self.drafts: list[Draft] = []
        self.by_index: dict[Any, Draft] = {}
        self.by_id: dict[tuple[Any, str], Draft] = {}

    def add(
        self,
        index: Any,
        their_id: str = "",
        name: str = "",
        arguments: Any = None,
        signature: dict[str, Any] | None = None,
    ) -> int:
        """Take one piece, and return its size. `signature` must go back with the call."""
        draft = self.by_index[index] = self._draft_for(index, their_id, name)
        if their_id:
            draft.their_id = their_id
            self.by_id[index, their_id] = draft
        if name != draft.name:
            draft.name += name
        text = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
        if text:
            draft.arguments.append(text)
        draft.signature |= signature or {}
        return len(name) + len(text)

    def add_whole(self, name: str, arguments: Any, signature: dict[str, Any] | None = None) -> int:
        """A call that comes in one piece."""
        return self.add(object(), "", name, arguments, signature)

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            self._call(draft) for draft in self.drafts if draft.arguments or (draft.name and not draft.repeats)
        )

    def signatures(self) -> dict[str, Any]:
        return {draft.id: draft.signature for draft in self.drafts if draft.signature}

    def _draft_for(self, index: Any, their_id: str, name: str) -> Draft:
        draft = self.by_index.get(index)
        if draft is None and index is None and self.drafts:
            draft = self.drafts[-1]
        if draft and their_id and draft.their_id not in ("", their_id):
            draft = None if name else self.by_id.get((index, their_id))
        if draft is None:
            return self._open(Draft(their_id))
        if name and name == draft.name and draft.is_whole():
            return self._open(Draft(their_id, repeats=True))
        if name and draft.name not in ("", name) and (draft.arguments or draft.name in self.tool_ids):
            return self._open(Draft(their_id))
        return draft

    def _open(self, draft: Draft) -> Draft:
        if len(self.drafts) == MAX_CALLS:
            raise ModelError("answer_too_large", f"The model asked for more than {MAX_CALLS:,} tool calls at once.")
        self.drafts.append(draft)
        return draft

    def _call(self, draft: Draft) -> Call:
        arguments, problem = parse_arguments("".join(draft.arguments))
        tool = self.tool_ids.get(draft.name) or storable(draft.name[:MAX_NAME_LENGTH])
        return Call(draft.id, tool, arguments, problem if tool else "The call names no tool.")


def parse_arguments(text: str) -> tuple[dict[str, Any], str]:
    """The arguments, or `{}` and why the call cannot run. Nothing is repaired."""
    if not text.strip():
        return {}, ""
    try:
        # The standard parser keeps large integers exact, where orjson rounds them.
        arguments = storable(json.loads(storable(text)))
    except (ValueError, RecursionError) as error:
        return {}, storable(f"The arguments are not valid JSON ({error}): {text[:200]}")
    if not isinstance(arguments, dict):
        return {}, storable(f"The arguments must be a JSON object, not: {text[:200]}")
    return arguments, ""
