"""Which adapter speaks to an endpoint."""

from urllib.parse import urlsplit

from agents.providers.adapters.anthropic import client as anthropic
from agents.providers.adapters.chat_completions import client as chat_completions
from agents.providers.adapters.gemini import client as gemini
from agents.providers.adapters.litellm import client as litellm
from agents.providers.adapters.local import engine as local
from agents.providers.adapters.ollama import client as ollama
from agents.providers.adapters.protocol import Adapter
from agents.providers.adapters.responses import client as responses
from agents.providers.endpoint import Endpoint
from agents.providers.events import Prompt
from agents.providers.kinds import LOCAL
from agents.providers.quirks import Quirk

BY_KIND: dict[str, Adapter] = {
    LOCAL: local.stream,
    "anthropic": anthropic.stream,
    "gemini": gemini.stream,
    "ollama": ollama.stream,
    "bedrock": litellm.stream,
}


def adapter_for(endpoint: Endpoint, prompt: Prompt) -> Adapter:
    if endpoint.kind.name == "vertex":
        return anthropic.stream if endpoint.is_claude else gemini.stream
    if endpoint.kind.has_responses and _speaks_responses(endpoint, prompt):
        return responses.stream
    return BY_KIND.get(endpoint.kind.name, chat_completions.stream)


def _speaks_responses(endpoint: Endpoint, prompt: Prompt) -> bool:
    if endpoint.protocol:
        return endpoint.protocol == "responses"
    # At an address of its own, the kind is a gateway or another vendor. The Responses API has no stop texts.
    is_openai = endpoint.kind.name == "openai" and (urlsplit(endpoint.base_url).hostname or "").endswith(
        "api.openai.com"
    )
    return Quirk.NEEDS_RESPONSES in endpoint.quirks or (is_openai and not prompt.stop)
