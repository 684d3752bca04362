from collections.abc import AsyncGenerator

from agents.providers.adapters.anthropic.assembler import MessagesAssembler
from agents.providers.adapters.anthropic.request import build_request
from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.posting import post
from agents.providers.adapters.common.request import Json, Request
from agents.providers.endpoint import Endpoint
from agents.providers.transport.addresses import vertex_url


def _send(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    if endpoint.kind.name == "vertex":
        url = vertex_url(endpoint, "anthropic", "streamRawPredict")
        return post(endpoint, url, {"anthropic_version": "vertex-2023-10-16"} | request.body)
    return post(endpoint, f"{endpoint.base_url}/v1/messages", {"model": endpoint.model} | request.body)


stream = Exchange(build_request, _send, MessagesAssembler)
