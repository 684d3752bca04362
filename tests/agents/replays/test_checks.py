import pytest

from tests.agents.replays.conftest import LOOK_UP, REFUND
from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call

HELLO = [{"role": "user", "content": "Hello"}]


def verdict(person, **trial):
    (replay,) = person.create("replays/of-checks/", agent="helper", **trial)
    settled(person, replay["run"]["id"])
    return ok(person.api.get(f"replays/{replay['id']}/"))["verdict"]


def test_a_saved_turn_outlives_its_chat_and_each_expectation_can_fail(lab, turn, operator, admin):
    conditions = ['output.contains("Refunded")', 'calls.all(call, call.args.order == "A17")']
    operator.create("checks/", id="refunds", run=turn["id"], must_call=["shop__order_status"], conditions=conditions)
    operator.api.delete(turn["chat"].path)

    lab.model.will(LOOK_UP, REFUND, "Refunded it.")
    assert verdict(admin) == {"status": "passed", "failures": []}
    lab.model.will(REFUND, "Paid.")
    assert verdict(admin)["failures"] == [
        "It did not call shop__order_status, and must.",
        'This does not hold: output.contains("Refunded")',
    ]
    ok(
        admin.api.patch(
            "checks/refunds/", json={"must_not_call": ["shop__refund"], "conditions": ["calls[9].is_error"]}
        )
    )
    lab.model.will(LOOK_UP, REFUND, "Refunded it.")
    forbidden, broken = verdict(admin)["failures"]
    assert forbidden == "It called shop__refund, and must not."
    assert broken.startswith("This cannot be worked out: calls[9]")
    assert "Where is B2" not in admin.api.get("audit/").text


def test_a_written_check_answers_any_arguments_and_fails_when_the_turn_does_not_end(lab, operator):
    lab.agent()
    operator.create("checks/", agent="helper", messages=HELLO, recording=[{"tool": "bank__pay", "result": "sent"}])
    lab.model.will(Reply(**call("bank__pay", amount=3)), Reply(echo=True))
    assert verdict(operator)["status"] == "passed"
    assert lab.model.requests[-1]["messages"][-1]["content"] == "sent"
    lab.model.will(Reply(**call("bank__wire", amount=3)))
    assert verdict(operator)["failures"] == [
        'It stopped at bank__wire {"amount": 3}. This call is not in the recording.'
    ]
    lab.model.will(Reply("No such key", status=401))
    assert "No such key" in verdict(operator)["failures"][0]
    assert lab.bank.ran == []


@pytest.mark.parametrize(
    "fields",
    [
        {"agent": None},
        {"messages": []},
        {"messages": [{"role": "assistant", "content": "Hi"}]},
        {"messages": [{"role": "user", "text": "Hi"}]},
        {"recording": [{"tool": "bank__pay"}]},
        {"must_not_call": ["bank__misspelt"]},
        {"conditions": ["answer == 1"]},
        {"conditions": ["true"] * 51},
    ],
)
def test_a_check_that_could_not_be_run_or_could_not_fail_is_refused(lab, operator, fields):
    lab.agent()
    refusal = ok(operator.api.post("checks/", json={"agent": "helper", "messages": HELLO} | fields), 400)
    assert [error["attr"] for error in refusal["errors"]] == list(fields)
