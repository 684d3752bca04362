from dataclasses import dataclass, field
from urllib.parse import urlsplit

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

    @property
    def speaks_chat_format(self) -> bool:
        """An `openai` provider with an address of its own is a gateway or another vendor, and not OpenAI."""
        is_openai = (urlsplit(self.base_url).hostname or "").endswith("api.openai.com")
        return self.kind.speaks_chat_format or (self.kind.name == "openai" and not is_openai)

    @property
    def source(self) -> str:
        """Identifies this model. Stored reasoning is sent back only to the model that signed it."""
        return f"{self.provider_id}/{self.kind.name}/{self.model}"
