import pytest

from tests.support.model_server import Reply, call

LOOK_UP = Reply(**call("shop__order_status", order="A17"))
REFUND = Reply(**call("shop__refund", order="A17", amount=20))


@pytest.fixture
def turn(lab, shop, operator):
    """The second turn of a chat, which looked an order up and refunded it."""
    chat = lab.chat(operator, tools=["shop__order_status", "shop__refund"], system_prompt=["Be kind."])
    lab.model.will(Reply(**call("shop__order_status", order="B2")), "It has shipped.", LOOK_UP, REFUND, "Refunded.")
    chat.say("Where is B2?")
    run = chat.say("Refund A17")
    assert (run["output"], len(shop.entries())) == ("Refunded.", 3)
    yield run | {"chat": chat}
    assert len(shop.entries()) == 3, "A replay reached the server."
