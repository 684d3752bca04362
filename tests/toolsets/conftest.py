import pytest

from tests.support.mcp import OddServer
from tests.support.rest import Orders, Recorder


@pytest.fixture
def odd(tmp_path):
    return OddServer(tmp_path)


@pytest.fixture
def api():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture
def orders():
    with Orders().running() as orders:
        yield orders
