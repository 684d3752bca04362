"""How to reach an MCP server, and what was learned from it. Nothing here imports the SDK."""

import hashlib
import json
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from primer_site.core.outbound.settings import proxy_passwords
from primer_site.core.secrecy.detection import HIDDEN, Scrubber, secrets_in_setting

MAX_NAME_LENGTH = 255
SCHEMA_NOTES = frozenset({"title", "description", "default", "examples", "$comment"})


@dataclass(frozen=True)
class Server:
    """A command or a URL. Two that are equal can share a connection."""

    toolset_id: str
    command: str = field(default="", repr=False)
    args: tuple[str, ...] = field(default=(), repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    uses_oauth: bool = False
    uses_sse: bool = False
    # The keys in its address, and the values that a harness declared secret.
    known_secrets: tuple[str, ...] = field(default=(), repr=False)
    # The OAuth tokens that were last sent to it.
    tokens_sent: deque[str] = field(default_factory=lambda: deque(maxlen=4), repr=False, compare=False)

    def scrub(self, text: str) -> str:
        """The text without its secrets and tokens. Plain settings stay."""
        for token in tuple(self.tokens_sent):
            text = text.replace(token, HIDDEN)
        return self._scrubber(text)

    def scrub_schema(self, node: Any, is_note: bool = False) -> Any:
        """Only notes are scrubbed. A value such as "production" may be in an enum too, and must stay there."""
        if isinstance(node, dict):
            return {key: self.scrub_schema(value, key in SCHEMA_NOTES) for key, value in node.items()}
        if isinstance(node, list):
            return [self.scrub_schema(item, is_note) for item in node]
        return self.scrub(node) if is_note and isinstance(node, str) else node

    @cached_property
    def _scrubber(self) -> Scrubber:
        settings = [*self.env.items(), *self.headers.items()]
        found = [secret for name, value in settings for secret in secrets_in_setting(name, value)]
        return Scrubber([*found, *self.known_secrets, *proxy_passwords()])


@dataclass(frozen=True)
class ListedTool:
    name: str
    description: str
    input_schema: dict[str, Any]
    # Why it is not offered to agents, or "".
    problem: str = ""
    acts: bool = True
    destroys: bool = False

    @cached_property
    def fingerprint(self) -> str:
        text = json.dumps([self.description, self.input_schema], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class ServerError(Exception):
    """The server cannot be used. The text says why, and holds no secret."""


class SessionLost(ServerError):
    """The server no longer knows our session, and refused the request without acting on it."""


class HeadersRefused(ServerError):
    """The server refused a call without acting on it, since its headers do not match the tool's schema."""


class NoAnswer(ServerError):
    """A request went out and its answer never came."""
