import pytest

from agents.providers import outages, quirks, streaming
from agents.providers.adapters.litellm import client
from tests.agents.providers.paths import SERVERS, Path


@pytest.fixture(scope="package")
def wire_servers():
    servers = {server_class: server_class() for server_class in set(SERVERS.values())}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def path_to(wire_servers, monkeypatch):
    """Gives the way to a loopback server of a kind, with the pauses between attempts cut short."""
    monkeypatch.setattr(streaming, "FIRST_PAUSE_SECONDS", 0.001)
    quirks._remembered.cache_clear()
    outages._down_until.clear()

    def path_to(kind, server_class=None):
        server = wire_servers[server_class or SERVERS[kind]]
        server.reset()
        if kind == "bedrock":
            # The import takes seconds, which would count against the stall limit.
            client.load_litellm()
        return Path(kind, server)

    return path_to


@pytest.fixture(params=["openai_compatible", "responses", "anthropic", "gemini", "ollama", "bedrock"])
def path(request, path_to):
    return path_to(request.param)


@pytest.fixture
def tuned(path_to):
    return path_to("openai_compatible")
