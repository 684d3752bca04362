import pytest

from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call
from tests.support.waiting import eventually


def obedient(body):
    last = body["messages"][-1]
    if last["role"] == "user":
        return Reply(**(call("bank__pay", amount=2) if "Pay" in last["content"] else call("bank__hold", tag="a")))
    return Reply("Done.")


@pytest.mark.parametrize("as_check", [False, True])
def test_a_steer_is_replayed_at_its_place(lab, operator, as_check):
    lab.model.responder = obedient
    chat = lab.chat(operator)
    run_id = chat.send("Wait")
    eventually(lambda: lab.bank.ran)
    chat.send("Pay 2 as well")
    lab.bank.release.set()
    settled(operator, run_id)
    original = [message["content"] for message in lab.model.requests[-1]["messages"]]

    if as_check:
        operator.create("checks/", run=run_id, must_call=["bank__pay"])
        (replay,) = operator.create("replays/of-checks/", agent="helper")
    else:
        replay = operator.create("replays/", original=run_id)
    settled(operator, replay["run"]["id"])

    assert [message["content"] for message in lab.model.requests[-1]["messages"]] == original
    assert (ok(operator.api.get(f"replays/{replay['id']}/"))["verdict"] or {"status": "passed"})["status"] == "passed"
