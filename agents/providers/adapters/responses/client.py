from collections.abc import AsyncGenerator

from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.posting import post
from agents.providers.adapters.common.request import Json, Request
from agents.providers.adapters.responses.assembler import ResponsesAssembler
from agents.providers.adapters.responses.request import build_request
from agents.providers.endpoint import Endpoint
from agents.providers.transport.addresses import openai_url


def _send(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    return post(endpoint, openai_url(endpoint, "responses"), request.body)


stream = Exchange(build_request, _send, ResponsesAssembler)
