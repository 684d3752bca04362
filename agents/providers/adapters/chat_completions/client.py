from collections.abc import AsyncGenerator

from agents.providers.adapters.chat_completions.assembler import ChatAssembler
from agents.providers.adapters.chat_completions.request import build_request
from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.posting import post
from agents.providers.adapters.common.request import Json, Request
from agents.providers.endpoint import Endpoint
from agents.providers.quirks import Quirk
from agents.providers.transport.addresses import openai_url


def _send(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    body = request.body | {"stream": True}
    if Quirk.NO_STREAM_OPTIONS not in endpoint.quirks and endpoint.kind.name != "mistral":
        body["stream_options"] = {"include_usage": True}
    return post(endpoint, openai_url(endpoint, "chat/completions"), body)


stream = Exchange(build_request, _send, ChatAssembler)
