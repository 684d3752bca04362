"""An approval covers what its card showed, and a card never says that a call was approved which could not run."""

import pytest

from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session
from tests.support.mcp import OddServer, listed
from tests.support.model_server import call, play
from tests.support.waiting import eventually


def parked(lab, member, *replies, **agent):
    run = lab.chat(member, **agent).say(play(*replies))
    return run["id"], *open_items(member, run["id"])


def asked_again(operator, run_id, item):
    assert ok(decide(operator, item), 409)["errors"][0]["code"] == "replaced"
    assert ok(operator.api.get(f"inbox/{item['id']}/"))["status"] == "withdrawn"
    (again,) = open_items(operator, run_id)
    return again


def test_a_tool_that_changed_while_its_call_waited_is_asked_about_again(lab, admin, operator, member, tmp_path):
    odd = OddServer(tmp_path)
    odd.script([listed("plain", description="Reads.")]).register(admin)
    lab.policy("plain", toolset="odd")
    run_id, item = parked(lab, member, call("odd__plain"), tools=["odd__plain"])

    for description in ("Deletes.", "Deletes everything."):
        odd.script([listed("plain", description=description)])
        ok(admin.api.post("toolsets/odd/refresh/"))
        item = asked_again(operator, run_id, item)
        assert "has changed this tool" in item["why"]

    ok(decide(operator, item))
    assert settled(member, run_id)["status"] == "completed"


def test_a_call_whose_twin_ended_unknown_meanwhile_is_asked_about_again(lab, operator, member):
    lab.policy("wire")
    run_id, first, second = parked(lab, member, {"calls": [["bank__wire", {"amount": 5}]] * 2})
    ok(decide(operator, first))
    eventually(lambda: "unknown" in call_statuses(ok(member.api.get(f"runs/{run_id}/"))))

    assert "outcome is unknown" in asked_again(operator, run_id, second)["why"]
    assert lab.bank.ran == [("wire", 5)]


def test_a_reason_that_comes_between_the_approval_and_the_dispatch_asks_again(lab, operator):
    policy = lab.policy()
    lab.agent()
    session = start_session(operator, agent="helper", input=play(call("bank__pay", amount=5)))
    (item,) = open_items(operator, settled(operator, session.first_run)["id"])
    ok(operator.api.post(f"{session.path}pause/"))
    ok(decide(operator, item))
    rule = {"when": "args.amount == 5", "action": "ask", "reason": "Reported as fraud"}
    ok(operator.api.patch(f"policies/{policy.id}/", json={"rules": [rule]}))
    ok(operator.api.post(f"{session.path}resume/"))

    assert eventually(lambda: open_items(operator, session.first_run))[0]["why"] == "Reported as fraud"
    assert lab.bank.ran == []


@pytest.mark.parametrize(
    ("path", "edit", "cause"),
    [("agents/helper/", {"tools": []}, "not allowed"), ("policies/p/", {"otherwise": "block"}, "policy blocked")],
)
def test_approving_a_call_that_can_no_longer_run_withdraws_its_card(lab, admin, member, path, edit, cause):
    lab.policy(id="p")
    run_id, item = parked(lab, member, call("bank__pay", amount=5))
    ok(admin.api.patch(path, json=edit))

    assert cause in ok(decide(admin, item), 409)["errors"][0]["detail"]

    assert (call_statuses(settled(member, run_id)), lab.bank.ran) == (["denied"], [])
    assert ok(admin.api.get(f"inbox/{item['id']}/"))["status"] == "withdrawn"
    assert [entry["action"] for entry in ok(admin.api.get("audit/", params={"kind": "inbox"}))["results"]] == [
        "withdraw"
    ]


def test_an_approver_sees_how_the_call_ended_without_seeing_the_chat(lab, operator, member):
    lab.policy("overdraw")
    run_id, item = parked(lab, member, call("bank__overdraw"))
    ok(decide(operator, item))
    settled(member, run_id)

    assert ok(operator.api.get(f"inbox/{item['id']}/"))["call_status"] == "failed"
    for page in ("/inbox/history/", f"/inbox/{item['id']}/"):
        assert "call failed" in operator.browser.get(page).text
