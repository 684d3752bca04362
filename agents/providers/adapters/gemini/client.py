from collections.abc import AsyncGenerator
from urllib.parse import quote

from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.posting import post
from agents.providers.adapters.common.request import Json, Request
from agents.providers.adapters.gemini.assembler import GeminiAssembler
from agents.providers.adapters.gemini.request import build_request
from agents.providers.endpoint import Endpoint
from agents.providers.transport.addresses import vertex_url

METHOD = "streamGenerateContent?alt=sse"


def _send(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    if endpoint.kind.name == "vertex":
        return post(endpoint, vertex_url(endpoint, "google", METHOD), request.body)
    model = quote(endpoint.model.removeprefix("models/"), safe="")
    return post(endpoint, f"{endpoint.base_url}/models/{model}:{METHOD}", request.body)


stream = Exchange(build_request, _send, GeminiAssembler)
