"""How to reach a toolset's server, and what was learned from it. Nothing here imports the MCP SDK."""

import hashlib
import json
from collections import deque
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any

from primer_site.core.outbound.settings import proxy_passwords
from primer_site.core.secrecy.detection import Scrubber, secrets_in_setting

MAX_TOOLS = 10_000
MAX_NAME_LENGTH = 255
MAX_DESCRIPTION_LENGTH = 20_000
SCHEMA_NOTES = frozenset({"title", "description", "default", "examples", "$comment"})


@dataclass(frozen=True)
class OAuthClient:
    # Without an id, primer is known by its metadata document or registers itself.
    id: str = ""
    secret: str = field(default="", repr=False)
    scopes: tuple[str, ...] = ()
    issuer: str = ""
    # It signs in by client credentials, with no person.
    is_machine: bool = False


@dataclass(frozen=True)
class Endpoints:
    """Where a REST API's credentials go."""

    base_url: str = ""
    authorization_url: str = ""
    token_url: str = ""

    def falling_back_on(self, other: "Endpoints") -> "Endpoints":
        return Endpoints(*(own or theirs for own, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Spec:
    """An OpenAPI spec: its URL, or else the digest of its stored text."""

    url: str = field(repr=False)
    digest: str
    # What an admin gave, which overrules what the spec named at its last listing.
    given: Endpoints = field(repr=False)
    named: Endpoints = field(repr=False, compare=False)
    # It may read the database.
    stored_text: Callable[[], str] = field(repr=False, compare=False)

    @property
    def endpoints(self) -> Endpoints:
        return self.given.falling_back_on(self.named)


@dataclass(frozen=True)
class Server:
    """A command, a URL or a spec, and whose credentials it gets. Two that are equal can share a connection."""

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
    # The OAuth tokens that were last sent to it, each with what hides it.
    tokens_sent: deque[tuple[str, Scrubber]] = field(default_factory=lambda: deque(maxlen=4), repr=False, compare=False)

    oauth: OAuthClient = OAuthClient()
    spec: Spec | None = None
    is_per_user: bool = False
    user_secrets: tuple[str, ...] = ()
    # With one user's credentials in it: that user, and the server as it is without them.
    user_id: int | None = None
    without_user: "Server | None" = field(default=None, repr=False)

    def for_user(self, user_id: int, secrets: dict[str, str]) -> "Server":
        replaced = {name.lower() for name in secrets}
        headers = {name: value for name, value in self.headers.items() if name.lower() not in replaced}
        own: dict[str, Any] = {"env": self.env | secrets} if self.command else {"headers": headers | secrets}
        return replace(
            self,
            **own,
            uses_oauth=not self.user_secrets,
            known_secrets=(*self.known_secrets, *secrets.values()),
            tokens_sent=deque(maxlen=self.tokens_sent.maxlen),
            user_id=user_id,
            without_user=self,
        )

    @property
    def shared(self) -> "Server":
        return self.without_user or self

    def note_token(self, token: str) -> None:
        if token and token not in dict(tuple(self.tokens_sent)):
            self.tokens_sent.append((token, Scrubber([token])))

    def scrub(self, text: str) -> str:
        """The text without its secrets and tokens. Plain settings stay."""
        for _, hide_token in tuple(self.tokens_sent):
            text = hide_token(text)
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
    operation: dict[str, Any] | None = None

    @cached_property
    def fingerprint(self) -> str:
        parts = [self.description, self.input_schema, *([self.operation] if self.operation else [])]
        text = json.dumps(parts, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]


class ServerError(Exception):
    """The server cannot be used. The text says why, and holds no secret."""


class SignInNeeded(ServerError):
    """OAuth has no token that the server takes, and the request was not acted on."""


class SessionLost(ServerError):
    """The server no longer knows our session, and refused the request without acting on it."""


class HeadersRefused(ServerError):
    """The server refused a call without acting on it, since its headers do not match the tool's schema."""


class NoAnswer(ServerError):
    """A request went out and its answer never came."""
