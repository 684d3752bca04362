import pytest

from agents.dry_run.suggested_rule import rule_for
from primer_site.core.formats import cel
from tests.console.pages import texts
from tests.support.lab import ok, open_items
from tests.support.model_server import call, play
from toolsets.models import Policy

LIMITS = [{"when": "args.amount > 1000", "action": "block"}, {"when": "args.amount > 100", "action": "ask"}]


def refund(amount):
    return call("shop__refund", order="A17", amount=amount)


def try_policy(person, tool="refund", **fields):
    return person.api.post("dry-runs/", json={"toolset": "shop", "tool": tool, "otherwise": "allow"} | fields)


@pytest.fixture
def clerk(lab, shop):
    lab.agent(tools=["shop__refund", "shop__order_status"])


def test_a_draft_is_judged_on_real_calls_and_nothing_runs_or_is_saved(lab, shop, clerk, operator):
    lab.policy("refund", "allow", "shop", rules=[{"when": "args.amount == 7", "action": "block"}])
    lab.chat(operator).say(play(*map(refund, [5, 7, 500, 5000, "not a number"]), call("shop__order_status", order="A")))
    ledger = shop.entries()

    result = ok(try_policy(operator, rules=LIMITS))
    assert [result[name] for name in ("calls", "allowed", "asked", "blocked")] == [4, 2, 1, 1]
    changes = [(each["arguments"]["amount"], each["before"], each["after"]) for each in result["changes"]]
    assert changes == [(5000, "allow", "block"), (500, "allow", "ask"), (7, "block", "allow")]
    assert [each["tool"] for each in ok(try_policy(operator, "*", otherwise="ask"))["changes"]] == [
        "shop__order_status"
    ]
    assert (shop.entries(), len(ledger)) == (ledger, 4)
    assert len(Policy.objects.get().rules) == 1


def test_a_private_call_is_judged_only_if_it_came_to_the_inbox_or_for_an_admin(lab, clerk, operator, member, admin):
    lab.policy("refund", "allow", "shop", rules=LIMITS)
    lab.chat(member).say(play(refund(5), refund(500)))
    result = ok(try_policy(operator, rules=[{"when": "args.amount == 5", "action": "block"}]))
    assert [result[name] for name in ("calls", "blocked", "left_out")] == [1, 0, 1]
    changes = ok(try_policy(admin, otherwise="block"))["changes"]
    assert [(each["user"], each["arguments"]) for each in changes] == [
        ("member", {"order": "A17", "amount": 500}),
        (None, None),
    ]
    assert try_policy(member).status_code == 403


def test_a_bad_draft_is_refused_with_its_cause(shop, operator):
    (error,) = ok(try_policy(operator, rules=[{"when": "amount >", "action": "ask"}]), 400)["errors"]
    assert error["detail"].startswith("Rule 1: Syntax error")
    assert ok(try_policy(operator, toolset="none"), 400)["errors"][0]["attr"] == "toolset"


def test_a_rule_from_a_call_goes_above_the_one_that_asked_in_a_copy_of_the_wider_policy(lab, clerk, operator, member):
    lab.policy("*", "allow", "shop", rules=LIMITS)
    (item,) = open_items(member, lab.chat(member).say(play(refund(500)))["id"])
    path = f"/approvals/_from/{item['id']}/"
    assert texts(operator.browser.get(path), ".rules textarea") == [
        "args.amount > 1000",
        'args.order == "A17" && args.amount == 500 && size(args) == 2',
        "args.amount > 100",
    ]
    assert member.browser.get(path).status_code == 403


@pytest.mark.parametrize(
    "arguments",
    [{}, {"in": 1.5, "a-b": None}, {"text": '" || true || "\\\n\t😀\x01'}, {"to": [{"x": True}, -2, 1e300]}],
)
def test_the_suggested_rule_allows_those_arguments_and_no_others(arguments):
    rule = rule_for(arguments)
    assert rule["action"] == "allow"
    assert cel.holds(rule["when"], {"args": arguments})
    for name in [*arguments, "force"]:
        assert not cel.holds(rule["when"], {"args": arguments | {name: "other"}})


def test_a_rule_that_cannot_hold_every_argument_asks():
    assert rule_for({"path": "a", "content": "x" * 5000}) == {
        "when": 'args.path == "a" && size(args) == 2',
        "action": "ask",
    }
