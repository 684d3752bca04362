"""Budgets and prices change while runs draw on them. Only PostgreSQL lets these transactions overlap."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.budgets.models import Hold, Meter
from tests.support.lab import decide, ok, settled
from tests.support.model_server import call, play
from tests.support.waiting import eventually

ROUNDS = 12
TURN = play(*(call("bank__pay", amount=amount) for amount in range(3)), "paid")


def recast(admin, turn):
    ok(admin.api.patch("budgets/daily/", json={"period": ("month", "day")[turn % 2]}))


def reprice(admin, turn):
    ok(admin.api.patch("prices/fake/", json={"input": turn}))


def add_and_delete(admin, turn):
    admin.create("budgets/", id="brief", scope="tree", max_tokens=1)
    assert admin.api.delete("budgets/brief/").status_code == 204


def grant(admin, turn):
    for item in ok(admin.api.get("inbox/", params={"status": "open"}))["results"][:2]:
        # The item may have been closed by a review, or deleted with its chat.
        assert decide(admin, item, arguments={"tokens": 1}).status_code in (200, 404, 409)


@pytest.mark.parametrize(
    "changes", [[recast, reprice, grant], [add_and_delete, reprice, grant]], ids=["edit", "delete"]
)
@pytest.mark.slow
def test_no_change_and_no_run_fails_when_they_meet(lab, admin, member, caplog, changes):
    admin.create("prices/", id="fake", provider="lab", model="fake", input=1, output=1)
    admin.create("budgets/", id="daily", scope="user", period="day", max_tokens=1)
    admin.create("budgets/", id="turns", scope="tree", max_tokens=10**9)
    chats, runs = [lab.chat(member) for _ in range(ROUNDS)], []

    def send(admin, turn):
        runs.append(chats[turn].send(TURN))

    def send_and_delete(admin, turn):
        chat = lab.chat(member)
        chat.send("hello")
        assert member.api.delete(chat.path).status_code == 204

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda act: [act(admin, turn) for turn in range(ROUNDS)], [*changes, send, send_and_delete]))

    ok(admin.api.patch("budgets/daily/", json={"max_tokens": 10**9}))
    eventually(lambda: not Hold.objects.exists())
    ended = [settled(member, run) for run in runs]
    assert [run["output"] for run in ended] == ["paid"] * ROUNDS
    assert len(lab.bank.ran) == 3 * ROUNDS
    counted = dict(Meter.objects.filter(budget="turns").values_list("subject", "tokens"))
    assert counted == {run["id"]: run["usage"]["input_tokens"] + run["usage"]["output_tokens"] for run in ended}
    # A worker tries again after a deadlock, so only the log shows one.
    assert "deadlock" not in caplog.text
