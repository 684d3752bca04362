"""Which adapter speaks to an endpoint."""

from agents.providers.adapters.chat_completions import client as chat_completions
from agents.providers.adapters.litellm import client as litellm
from agents.providers.adapters.local import engine as local
from agents.providers.adapters.protocol import Adapter
from agents.providers.endpoint import Endpoint
from agents.providers.kinds import LOCAL


def adapter_for(endpoint: Endpoint) -> Adapter:
    if endpoint.kind.name == LOCAL:
        return local.stream
    return chat_completions.stream if endpoint.speaks_chat_format else litellm.stream
