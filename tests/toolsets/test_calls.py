import pytest

from tests.support.mcp import Shop
from tests.toolsets.calling import call
from toolsets.contract import Result


@pytest.fixture(params=["stdio", "http"])
def either_shop(request, admin, tmp_path):
    return request.getfixturevalue("shop") if request.param == "http" else Shop(tmp_path).register(admin)


def test_calls_share_one_kept_server(either_shop):
    assert call("shop__refund", order="A1", amount=5) == Result("Refunded 5 for order A1.")
    assert either_shop.calls("refund") == [{"order": "A1", "amount": 5}]
    assert call("shop__fail", reason="No stock").is_error
