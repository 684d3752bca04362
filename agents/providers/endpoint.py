from dataclasses import dataclass, field
from typing import Any

from agents.providers.kinds import Kind

DEFAULT_STALL_SECONDS = 60


@dataclass(frozen=True)
class Endpoint:
    """All that a call to one model needs, so that streaming reads no row."""

    provider_id: str
    kind: Kind
    model: str
    context_window: int
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    max_concurrency: int | None = None
    stall_seconds: float = DEFAULT_STALL_SECONDS
    # None leaves it to the table of well-known models.
    vision: bool | None = None
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict)
    # `chat` or `responses`, where an admin has chosen.
    protocol: str = ""
    api_version: str = ""
    uses_cloud_identity: bool = False
    # Changes with each edit of the provider, so that what a worker has learnt of it is then forgotten.
    revision: str = ""
    # What this attempt allows for. `streaming` fills it in.
    quirks: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        """Identifies this model. Stored reasoning is sent back only to the model that signed it."""
        return f"{self.provider_id}/{self.kind.name}/{self.model}"

    @property
    def name(self) -> str:
        return f"{self.provider_id}/{self.model}"

    @property
    def is_claude(self) -> bool:
        return self.kind.name == "anthropic" or "claude" in self.model.lower()
