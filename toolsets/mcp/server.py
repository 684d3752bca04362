"""How to reach an MCP server, and what was learned from it. Nothing here imports the SDK."""

import hashlib
import json
import os
import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

# Hiding a shorter value, such as "1" or "true", would only garble results.
MIN_SECRET_LENGTH = 6
HIDDEN = "[hidden]"
MAX_NAME_LENGTH = 255
SCHEMA_NOTES = frozenset({"title", "description", "default", "examples", "$comment"})


@dataclass(frozen=True)
class Server:
    """A command or a URL. Two that are equal can share a connection."""

    toolset_id: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    uses_oauth: bool = False
    # The OAuth tokens that were last sent to it.
    tokens_sent: deque[str] = field(default_factory=lambda: deque(maxlen=4), repr=False, compare=False)

    def scrub(self, text: str) -> str:
        """The text without the values of `env` and `headers`, and without its tokens."""
        for token in tuple(self.tokens_sent):
            text = text.replace(token, HIDDEN)
        return self._secrets.sub(HIDDEN, text) if self._secrets else text

    def scrub_schema(self, node: Any, is_note: bool = False) -> Any:
        """Only notes are scrubbed. A value such as "production" may be in an enum too, and must stay there."""
        if isinstance(node, dict):
            return {key: self.scrub_schema(value, key in SCHEMA_NOTES) for key, value in node.items()}
        if isinstance(node, list):
            return [self.scrub_schema(item, is_note) for item in node]
        return self.scrub(node) if is_note and isinstance(node, str) else node

    @cached_property
    def _secrets(self) -> re.Pattern[str] | None:
        values = {*self.env.values(), *self.headers.values()}
        # A server may repeat one line of a key, or the token without its "Bearer".
        values |= {line.strip() for value in self.env.values() for line in value.splitlines()}
        values |= {value.rpartition(" ")[2] for value in self.headers.values()}
        spellings = {
            spelling
            for value in values
            if len(value) >= MIN_SECRET_LENGTH and not _is_path(value)
            for spelling in (
                value,
                json.dumps(value)[1:-1],
                json.dumps(value, ensure_ascii=False)[1:-1],
                quote(value, safe=""),
            )
        }
        return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))) if spellings else None


def _is_path(value: str) -> bool:
    """The name of a file or folder that exists is no secret, and a model needs it whole to use it."""
    return value.startswith("/") and os.path.lexists(value)


@dataclass(frozen=True)
class ListedTool:
    name: str
    description: str
    input_schema: dict[str, Any]
    # Why it is not offered to agents, or "".
    problem: str = ""

    @cached_property
    def fingerprint(self) -> str:
        text = json.dumps([self.description, self.input_schema], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class ServerError(Exception):
    """The server cannot be used. The text says why, and holds no secret."""


class SessionLost(ServerError):
    """The server no longer knows our session, and refused the request without acting on it."""


class NoAnswer(ServerError):
    """A request went out and its answer never came."""
