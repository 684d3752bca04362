"""Tool names and call ids that every provider accepts."""

import hashlib
import re
import secrets
import string
from collections.abc import Iterable

ACCEPTED_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
# Mistral's models, wherever they are served, take exactly nine letters or digits. Everyone else takes those too.
CALL_ID_LENGTH = 9
CALL_ID_ALPHABET = string.ascii_letters + string.digits


def new_call_id() -> str:
    return "".join(secrets.choice(CALL_ID_ALPHABET) for _ in range(CALL_ID_LENGTH))


def wire_call_id(call_id: str) -> str:
    """Our own ids go as they are. One that came from elsewhere gets a stable stand-in."""
    if len(call_id) == CALL_ID_LENGTH and call_id.isascii() and call_id.isalnum():
        return call_id
    return _digest(call_id)[:CALL_ID_LENGTH]


def wire_names(tool_ids: Iterable[str], *, letter_first: bool) -> dict[str, str]:
    """The name under which the model sees each tool: its id, or an alias if the provider would refuse that."""
    ids = set(tool_ids)
    names = {
        tool_id: tool_id
        for tool_id in ids
        if ACCEPTED_NAME.fullmatch(tool_id) and (tool_id[0].isalpha() or not letter_first)
    }
    taken = set(names)
    for tool_id in sorted(ids - taken):
        alias = _alias(tool_id)
        while alias in taken:
            alias = _alias(alias)
        names[tool_id] = alias
        taken.add(alias)
    return names


def _alias(name: str) -> str:
    readable = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if not readable[:1].isalpha():
        readable = f"tool_{readable}"
    return f"{readable[:55]}_{_digest(name)[:8]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
