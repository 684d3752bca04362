"""A rejection stops what it guards."""

import pytest

from tests.support import graphs
from tests.support.graphs import approval, graph, pay
from tests.support.lab import decide, ok, open_items, settled
from tests.support.waiting import eventually

BOTH = ["start legal", "start finance", "legal pay nodes.legal.output", "finance pay nodes.finance.output"]


def nodes(*more):
    return [pay("start", 0), *(approval(name, name) for name in ("legal", "finance", *more)), pay("pay", 100)]


@pytest.fixture
def paid(lab, operator):
    """Answers the approvals in that order, each as "name yes" or "name no", and says whether `pay` ran."""

    def paid(definition, *answers):
        run_id = graphs.start(operator, definition)
        for name, answer in map(str.split, answers):
            item = eventually(
                lambda name=name: [each for each in open_items(operator, run_id) if each["question"] == name]
            )
            ok(decide(operator, item[0], "approve" if answer == "yes" else "reject", reason="Too dear"))
        eventually(lambda: settled(operator, run_id)["status"] == "completed")
        return lab.bank.ran.count(("pay", 100))

    return paid


@pytest.mark.parametrize(
    ("answers", "times"),
    [(["legal yes", "finance no"], 0), (["finance no", "legal yes"], 0), (["legal yes", "finance yes"], 1)],
)
def test_one_rejection_bars_a_node_whatever_else_arrives(paid, answers, times):
    assert paid(graph(nodes(), BOTH), *answers) == times


def test_the_node_reads_rejected_with_who_and_why(paid, operator):
    paid(graph(nodes(), BOTH), "legal yes", "finance no")
    session = ok(operator.api.get("sessions/"))["results"][0]["id"]

    started = {each["node"]: each for each in ok(operator.api.get(f"sessions/{session}/nodes/"))["results"]}

    assert (started["finance"]["status"], "pay" in started) == ("rejected", False)
    assert "rejected by operator. Too dear" in operator.browser.get(f"/sessions/{session}/nodes/finance/").text


@pytest.mark.parametrize(("legal", "boss", "times"), [("yes", "yes", 1), ("yes", "no", 0), ("no", "yes", 0)])
def test_an_escalation_overrules_only_the_rejection_that_it_came_through(paid, legal, boss, times):
    edges = [*BOTH, "finance boss !nodes.finance.output", "boss pay nodes.boss.output"]

    assert paid(graph(nodes("boss"), edges), f"legal {legal}", "finance no", f"boss {boss}") == times


def test_an_approval_that_was_skipped_stops_nothing(paid):
    assert paid(graph(nodes(), ["start finance false", BOTH[0], *BOTH[2:]]), "legal yes") == 1


def test_in_a_loop_the_latest_answer_counts(paid):
    edges = [*BOTH, "finance finance !nodes.finance.output"]

    assert paid(graph(nodes(), edges), "legal yes", "finance no", "finance yes") == 1
