import pytest

from tests.support.mcp import OddServer


@pytest.fixture
def odd(tmp_path):
    return OddServer(tmp_path)
