from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.runs.inbox import decisions
from agents.runs.models import InboxItem
from primer_site.core.errors import Gone
from primer_site.core.models import AuditEntry
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.waiting import eventually

PAY = play(call("bank__pay", amount=500), {"echo": True})
ASK = play(call("system__ask_user", question="Which?", choices=["red", "blue"]), {"echo": True})


def parked(lab, member, script=PAY, **fields):
    run = lab.chat(member, **fields).say(script)
    assert run["status"] == "parked"
    return run["id"], *open_items(member, run["id"])


def test_a_gated_call_waits_for_an_operator_and_then_runs_once(lab, member, operator):
    lab.policy(otherwise="allow", rules=[{"when": "args.amount > 100", "action": "ask", "reason": "A large sum"}])
    run_id, item = parked(lab, member)

    assert (item["kind"], item["tool"], item["arguments"]) == ("approval", "bank__pay", {"amount": 500})
    assert (item["rule"], item["why"], lab.bank.ran) == ("args.amount > 100", "A large sum", [])
    assert "bank__pay" in [tool["function"]["name"] for tool in lab.model.requests[0]["tools"]]
    assert decide(member, item).status_code == 403
    assert operator.api.get(f"runs/{run_id}/").status_code == 404
    assert ok(decide(operator, item))["status"] == "approved"
    assert settled(member, run_id)["output"] == "paid 500"
    assert lab.bank.ran == [("pay", 500)]
    assert AuditEntry.objects.filter(actor="operator", action="approve", object_id=item["id"]).exists()


def test_a_blocked_call_never_runs_and_the_model_gets_the_reason(lab, member):
    lab.policy(otherwise="allow", rules=[{"when": "true", "action": "block", "reason": "Not today"}])
    run = lab.chat(member).say(PAY)

    assert (call_statuses(run), lab.bank.ran) == (["denied"], [])
    assert "Not today" in run["output"]


def test_the_reason_for_a_rejection_reaches_the_model(lab, member, operator):
    lab.policy()
    run_id, item = parked(lab, member)
    ok(decide(operator, item, "reject", reason="Too much"))

    run = settled(member, run_id)
    assert (call_statuses(run), lab.bank.ran) == (["denied"], [])
    assert "Too much" in run["output"]


def test_of_two_people_who_decide_at_once_one_wins_and_the_other_is_told_who(lab, member, operator, admin):
    lab.policy()
    run_id, item = parked(lab, member)
    assert operator.token != admin.token
    with ThreadPoolExecutor() as pool:
        won, lost = sorted(pool.map(lambda who: decide(who, item), [operator, admin]), key=lambda r: r.status_code)

    assert (won.status_code, lost.status_code) == (200, 409)
    assert won.json()["decided_by"] in lost.json()["errors"][0]["detail"]
    settled(member, run_id)
    assert lab.bank.ran == [("pay", 500)]


def test_the_same_call_is_asked_again(lab, member, operator):
    lab.policy()
    run_id, item = parked(lab, member, play(*[call("bank__pay", amount=1)] * 2))
    ok(decide(operator, item))

    assert call_statuses(settled(member, run_id)) == ["succeeded", "parked"]


def test_two_gated_calls_of_a_step_are_decided_apart(lab, member, operator):
    lab.policy()
    calls = [["bank__pay", {"amount": 1}], ["bank__pay", {"amount": 2}]]
    run_id, first, second = parked(lab, member, play({"calls": calls}, {"echo": True}))
    ok(decide(operator, second))

    eventually(lambda: lab.bank.ran == [("pay", 2)])
    assert settled(member, run_id)["status"] == "parked"
    ok(decide(operator, first))
    assert settled(member, run_id)["output"] == "paid 1|paid 2"


def test_an_approved_call_does_not_wait_for_a_slow_one_beside_it(lab, member, operator):
    lab.policy()
    _, item = parked(lab, member, play({"calls": [["bank__hold", {"tag": "a"}], ["bank__pay", {"amount": 2}]]}))
    ok(decide(operator, item))

    eventually(lambda: ("pay", 2) in lab.bank.ran)


def test_edited_arguments_are_validated_gated_and_told_to_the_model(lab, member, operator):
    lab.policy(rules=[{"when": "args.amount > 1000", "action": "block"}])
    run_id, item = parked(lab, member)

    for arguments, code in [({"amount": "x"}, "invalid"), ({"amount": 5000}, "blocked")]:
        (error,) = ok(decide(operator, item, arguments=arguments), 400)["errors"]
        assert (error["attr"], error["code"]) == ("arguments", code)
    ok(decide(operator, item, arguments={"amount": 50}))
    run = settled(member, run_id)
    assert (lab.bank.ran, run["tool_calls"][0]["arguments"]) == ([("pay", 50)], {"amount": 50})
    assert 'edited its arguments to {"amount": 50}' in run["output"]


def test_a_policy_may_let_the_owner_approve_but_not_when_its_rule_fails(lab, member, make_person):
    lab.policy(approvers="owner", rules=[{"when": "args.amount < 100 && args.to == 'x'", "action": "allow"}])
    run_id, item = parked(lab, member)

    assert decide(make_person("stranger"), item).status_code == 404
    assert decide(member, item, arguments={"amount": 5}).status_code == 403
    ok(decide(member, item))
    assert settled(member, run_id)["output"] == "paid 500"
    _, broken = parked(lab, member, play(call("bank__pay", amount=5)))
    assert decide(member, broken).status_code == 403


def test_a_timeout_rejects(lab, member, operator):
    lab.policy(timeout_seconds=1)
    run_id, item = parked(lab, member)

    eventually(lambda: not open_items(member, run_id))
    assert "timeout" in settled(member, run_id)["output"]
    assert (decide(operator, item).status_code, lab.bank.ran) == (409, [])


def test_words_in_the_chat_approve_nothing(lab, operator):
    lab.policy()
    chat = lab.chat(operator)
    run_id = chat.say(PAY)["id"]

    assert chat.say("yes, approve")["status"] == "parked"
    ok(decide(operator, *open_items(operator, run_id), "reject"))
    settled(operator, run_id)
    assert (lab.model.requests[-1]["messages"][-1]["content"], lab.bank.ran) == ("yes, approve", [])


def test_after_an_unknown_outcome_the_same_call_needs_an_operator(lab, member):
    wire = call("bank__wire", amount=1)
    run_id, item = parked(lab, member, play(wire, call("bank__wire", amount=2), wire))

    assert call_statuses(settled(member, run_id)) == ["unknown", "unknown", "parked"]
    assert "may or may not" in lab.model.requests[1]["messages"][-1]["content"]
    assert decide(member, item).status_code == 403


def test_a_question_is_its_owners_to_answer(lab, member, operator):
    run_id, item = parked(lab, member, ASK, tools=["system__ask_user"])
    path = f"inbox/{item['id']}/answer/"

    assert (item["kind"], item["question"], item["choices"]) == ("question", "Which?", ["red", "blue"])
    assert open_items(operator, run_id) == []
    assert operator.api.post(path, json={"answer": "red"}).status_code == 404
    assert decide(member, item).status_code == 409
    ok(member.api.post(path, json={"answer": "green"}))
    assert member.api.post(path, json={"answer": "red"}).status_code == 409
    assert settled(member, run_id)["output"] == "green"


def test_typing_answers_an_open_question(lab, member):
    chat = lab.chat(member, tools=["system__ask_user"])
    run_id = chat.say(ASK)["id"]

    run = chat.say("blue")
    assert (run["id"], run["output"], len(lab.model.requests)) == (run_id, "blue", 2)


def test_past_decisions_are_filtered_by_outcome_person_and_tool(lab, member, operator, admin):
    lab.policy("*")
    calls = [["bank__pay", {"amount": 1}], ["bank__pay", {"amount": 2}], ["bank__overdraw", {}]]
    run = lab.chat(member).say(play({"calls": calls}))
    first, second, third = open_items(operator, run["id"])
    ok(decide(operator, first))
    ok(decide(admin, second, "reject"))
    ok(decide(admin, third))

    def found(**filters):
        return [item["id"] for item in ok(operator.api.get("inbox/", params=filters))["results"]]

    assert found(status="approved") == [first["id"], third["id"]]
    assert found(decided_by="admin") == [second["id"], third["id"]]
    assert found(decided_by="admin", tool="bank__pay") == [second["id"]]


def test_an_item_whose_chat_went_after_it_was_read_is_not_found(lab, member, operator):
    lab.policy()
    chat = lab.chat(member)
    chat.say(PAY)
    item = InboxItem.objects.get()
    assert member.api.delete(chat.path).status_code == 204

    with pytest.raises(Gone):
        decisions.decide(item, operator.user, approve=True)

    assert lab.bank.ran == []
