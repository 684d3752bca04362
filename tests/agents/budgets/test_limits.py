import threading
from datetime import timedelta

import pytest
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from agents.budgets.models import Hold
from agents.runs.models import Step
from tests.support.lab import decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

# So large that the tokens of the prompts do not matter.
STEP = 1_000_000
COSTLY = {"output_tokens": STEP}


def payments(count):
    return play(*(call("bank__pay", amount=amount) | COSTLY for amount in range(1, count + 1)), "paid")


def only_item(person, run):
    assert run["status"] == "parked", run
    (item,) = open_items(person, run["id"])
    assert item["kind"] == "budget"
    return item


def completed(person, run):
    eventually(lambda: settled(person, run["id"])["status"] == "completed")


def test_a_run_parks_at_its_limit_and_goes_on_from_there_with_more(lab, operator, member):
    operator.create("budgets/", id="turns", scope="tree", max_tokens=2 * STEP)
    run = lab.chat(member).say(payments(3))
    item = only_item(operator, run)
    assert "of 2,000,000 tokens, the limit of the budget turns" in item["question"]
    assert (lab.bank.ran, len(lab.model.requests)) == ([("pay", 1), ("pay", 2)], 2)
    assert decide(member, item).status_code == 403

    ok(decide(operator, item, arguments={"tokens": 10}))
    item = only_item(operator, settled(member, run["id"]))
    assert len(lab.model.requests) == 3
    ok(decide(operator, item))
    assert settled(member, run["id"])["output"] == "paid"
    assert lab.bank.ran == [("pay", 1), ("pay", 2), ("pay", 3)]


def test_a_stopped_run_keeps_its_work_and_the_chat_goes_on(lab, operator, member):
    operator.create("budgets/", scope="tree", max_tokens=STEP)
    chat = lab.chat(member)
    run = chat.say(payments(2))
    ok(decide(operator, only_item(operator, run), "reject", reason="Enough."))
    run = settled(member, run["id"])
    assert (run["status"], run["stop_reason"]) == ("cancelled", "budget")
    assert chat.contents("tool") == ["paid 1"]
    assert chat.contents("notice") == ["operator stopped the run at its budget. Enough."]
    assert chat.say("hello")["status"] == "completed"


@pytest.mark.parametrize("arguments", [{"tokens": 0}, {"tokens": "many"}, {"coins": 5}, {"tokens": 10**30}])
def test_a_bad_amount_leaves_the_item_open(lab, operator, arguments):
    operator.create("budgets/", scope="tree", max_tokens=STEP)
    run = lab.chat(operator).say(payments(1))
    item = only_item(operator, run)
    assert ok(decide(operator, item, arguments=arguments), 400)["errors"][0]["attr"] == "arguments"
    assert only_item(operator, settled(operator, run["id"]))["id"] == item["id"]


def test_subagents_share_the_budget_and_overshoot_only_by_their_calls_in_flight(lab, operator):
    operator.create("budgets/", scope="tree", max_tokens=STEP)
    lab.agent("clerk")
    together = threading.Event()
    lab.model.will(
        Reply(calls=[("system__invoke_agent", {"agent_id": "clerk", "prompt": "go"})] * 3),
        *[Reply("paying now", [("bank__pay", {"amount": 1})], hold=together, **COSTLY)] * 3,
    )
    run_id = lab.chat(operator, "boss", tools=["system__invoke_agent"]).send("delegate")
    eventually(lambda: len(lab.model.requests) == 4)
    together.set()
    eventually(lambda: len(lab.bank.ran) == 3)
    item = only_item(operator, settled(operator, run_id))
    assert len(lab.model.requests) == 4

    ok(decide(operator, item))
    assert settled(operator, run_id)["status"] == "completed"
    assert (len(lab.model.requests), len(lab.bank.ran)) == (8, 3)


def test_the_nodes_of_a_graph_draw_on_one_budget(lab, operator):
    operator.create("budgets/", scope="tree", max_tokens=STEP)
    lab.agent()
    nodes = [{"id": name, "kind": "agent", "agent": "helper", "input": name} for name in ("one", "two")]
    edges = [{"from": "one", "to": "two"}]
    operator.create("graphs/", id="pair", start="one", nodes=nodes, edges=edges, output="{{ nodes.two.output }}")
    lab.model.will(Reply("first", **COSTLY), "second")
    run_id = start_session(operator, graph="pair", input="x").first_run
    item = only_item(operator, settled(operator, run_id))
    assert len(lab.model.requests) == 1
    ok(decide(operator, item))
    assert settled(operator, run_id)["output"] == "second"


def test_a_daily_budget_counts_each_users_earlier_and_deleted_chats(lab, operator, member):
    chat = lab.chat(member)
    chat.say(play({"text": "long"} | COSTLY))
    assert member.api.delete(chat.path).status_code == 204
    operator.create("budgets/", id="daily", scope="user", period="day", max_tokens=STEP)

    assert "The user member has used" in only_item(operator, lab.chat(member).say("hi"))["question"]
    assert lab.chat(operator).say("hi")["status"] == "completed"
    meters = ok(operator.api.get("budgets/daily/meters/"))["results"]
    assert {meter["subject"]: meter["is_spent"] for meter in meters} == {"member": True, "operator": False}


def test_an_agents_budget_holds_for_every_user_and_no_other_agent(lab, operator, member):
    lab.agent()
    operator.create("budgets/", id="monthly", scope="agent", agent="helper", period="month", max_tokens=STEP)
    lab.chat(member).say(play({"text": "long"} | COSTLY))
    parked = lab.chat(operator).say("hi")
    only_item(operator, parked)
    assert lab.chat(operator, "other").say("hi")["status"] == "completed"

    ok(operator.api.patch("budgets/monthly/", json={"max_tokens": 2 * STEP}))
    completed(operator, parked)


def test_a_parked_run_goes_on_when_the_day_ends(lab, operator, monkeypatch):
    operator.create("budgets/", scope="user", period="day", max_tokens=STEP)
    run = lab.chat(operator).say(payments(1))
    only_item(operator, run)
    now = timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(days=1))
    completed(operator, run)
    assert not Hold.objects.exists()


def test_a_limit_in_money_waits_for_a_price_and_then_counts_by_it(lab, admin):
    admin.create("budgets/", scope="tree", max_cost=5)
    run = lab.chat(admin).say(payments(3))
    assert "the price of fake at lab is unknown" in only_item(admin, run)["question"]
    assert lab.model.requests == []

    admin.create("prices/", provider="lab", model="fake", input=0, output=2.5)
    eventually(lambda: len(lab.bank.ran) == 2)
    assert "has used $5.00 of $5.00" in only_item(admin, settled(admin, run["id"]))["question"]
    assert Step.objects.count() == 2


def test_a_turn_under_no_budget_makes_no_query_for_one(lab, member, monkeypatch):
    chat = lab.chat(member)
    chat.say("hi")
    queries, execute = [], CursorWrapper._execute

    def noting(cursor, sql, *rest):
        if threading.current_thread().name != "sweep":
            queries.append(sql)
        return execute(cursor, sql, *rest)

    monkeypatch.setattr(CursorWrapper, "_execute", noting)
    assert chat.say(payments(1))["output"] == "paid"
    assert any("runs_step" in sql for sql in queries)
    assert [sql for sql in queries if "budgets_" in sql and "budgets_price" not in sql] == []


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"scope": "tree"}, "max_tokens"),
        ({"scope": "tree", "period": "day", "max_tokens": 1}, "period"),
        ({"scope": "user", "max_cost": 1}, "period"),
        ({"scope": "tree", "max_cost": 0}, "max_cost"),
        ({"scope": "tree", "max_tokens": 1, "user": "nobody"}, "user"),
    ],
)
def test_a_senseless_budget_is_refused(operator, fields, wrong):
    assert [error["attr"] for error in ok(operator.api.post("budgets/", json=fields), 400)["errors"]] == [wrong]


def test_members_set_no_budget_and_operators_no_price(operator, member):
    assert member.api.post("budgets/", json={"scope": "tree", "max_tokens": 1}).status_code == 403
    assert operator.api.post("prices/", json={}).status_code == 403
