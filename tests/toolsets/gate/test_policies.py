import pytest

from tests.toolsets.calling import refusal
from toolsets.contract import Tool
from toolsets.gate import checks
from toolsets.models import Policy

TIME = {"toolset": "system", "tool": "current_time", "otherwise": "allow"}


def verdict(arguments, tool="current_time", agents=("helper",)):
    attempt, caller = checks.Attempt(Tool("system", tool, "", {}), arguments), checks.Caller("ada", "member", agents)
    return checks.examine([attempt], [caller], lambda addresses, only_reads: addresses)[0].verdict


def rule(when, action="block", **fields):
    return {"when": when, "action": action, **fields}


def test_with_no_policy_a_call_goes_through(server):
    assert verdict({}).action == "allow"


def test_the_first_rule_that_holds_decides(operator):
    rules = [rule("args.amount > 1000", reason="Too much"), rule("args.amount > 100", "ask")]
    operator.create("policies/", **TIME, rules=rules, approvers="owner", timeout_seconds=60)
    actions = [verdict({"amount": amount}).action for amount in (100, 100.0, 100.5, 1000, 1001, 10**30)]
    assert actions == ["allow", "allow", "ask", "ask", "block", "block"]
    assert verdict({"amount": 5000}).reason == "Too much"
    asked = verdict({"amount": 500})
    assert (asked.rule, asked.timeout_seconds, asked.owner_may_approve) == ("args.amount > 100", 60, True)


def test_the_exact_name_wins_over_the_star(operator):
    operator.create("policies/", **TIME | {"tool": "*", "otherwise": "block"})
    operator.create("policies/", **TIME)
    assert (verdict({}).action, verdict({}, "ask_user").action) == ("allow", "block")


def test_a_put_leaves_no_old_rule_or_approver_behind(operator):
    operator.create("policies/", id="p", **TIME, rules=[rule("true", "allow")], approvers="owner", timeout_seconds=60)
    assert operator.api.put("policies/p/", json=TIME | {"otherwise": "ask"}).status_code == 200
    assert verdict({}) == checks.Verdict(checks.Action.ASK, policy_id="p", grounds=frozenset({"rule "}))


def test_a_rule_that_cannot_be_worked_out_asks_an_operator(operator):
    operator.create("policies/", **TIME, rules=[rule("args.amount > 100"), rule("args.note")], approvers="owner")
    for arguments in ({}, {"amount": "500"}, {"amount": None}, {"amount": [500]}, {"amount": 1, "note": "yes"}):
        asked = verdict(arguments)
        assert (asked.action, asked.owner_may_approve) == ("ask", False), arguments
        assert "could not be evaluated" in asked.reason


def test_the_strictest_verdict_of_a_chain_of_agents_stands(operator):
    operator.create("policies/", **TIME, rules=[rule("agent == 'intern'"), rule("agent == 'clerk'", "ask")])
    assert verdict({}, agents=("clerk", "boss")).action == "ask"
    assert verdict({}, agents=("clerk", "intern", "boss")).action == "block"


def test_what_people_write_in_rules_holds(operator):
    conditions = [
        "tool == 'current_time' && toolset == 'system' && user == 'ada' && role == 'member'",
        'agent in ["billing", "helper"]',
        "has(args.force) && args.force && !has(args.other) && 'force' in args",
        "args.to.endsWith('@Example.com') && args.to.lowerAscii().matches('^[a-z]+@example')",
        "args.lines.exists(line, line.price * 2.0 > 4.0) && size(args.lines) == 1",
        "args.count == 3.0 && args.count >= 2.5 && args['count'] in [1, 3] // why not",
        "args.nothing == null ? true : false",
    ]
    arguments = {"force": True, "to": "Bo@Example.com", "lines": [{"price": 2.5}], "count": 3, "nothing": None}
    operator.create("policies/", id="p", **TIME)
    for when in conditions:
        response = operator.api.patch("policies/p/", json={"rules": [rule(when)]})
        assert response.status_code == 200, response.text
        assert verdict(arguments).action == "block", verdict(arguments)


def test_loops_over_huge_arguments_ask_and_are_not_run(operator):
    operator.create("policies/", **TIME, rules=[rule("args.a.all(x, args.a.all(y, args.a.all(z, x + y + z >= 0)))")])
    assert verdict({"a": [1, 2]}).action == "block"
    assert "250,000 steps" in verdict({"a": list(range(5000))}).reason


@pytest.mark.parametrize(
    "when",
    ["!" * 1990 + "true", "1" + "+1" * 990 + ">0", "args" + ".a" * 990, "-" * 1990 + "1>0"],
    ids=["not", "sum", "path", "minus"],
)
def test_the_deepest_rule_that_fits_does_not_crash_the_server(operator, when):
    response = operator.api.post("policies/", json=TIME | {"rules": [rule(when)], "otherwise": "block"})
    assert response.status_code == 400 or verdict({}).action in ("ask", "block")


def test_a_bad_rule_is_refused_by_number_and_cause(operator):
    causes = [
        (rule("args.amount >"), "Syntax error at line 1, column 14"),
        (rule("args.amount = 1"), "Syntax error"),
        (rule("amount > 100"), "Unknown variable 'amount'"),
        (rule("args.to.startswith('a')"), "Unknown function 'startswith'"),
        (rule(" "), "Write a condition"),
        (rule(True), "Write a condition"),
        (rule("true", "deny"), "allow, ask or block"),
        (rule("true", why="x"), "Unknown field 'why'"),
        (rule("true", reason="x" * 501), "500 characters"),
        (rule(" || ".join(["true"] * 20_000)), "2,000 characters"),
        (rule("(" * 40 + "true" + ")" * 40), "nested 32 deep"),
        (rule("size(['a']" + ".map(x, x + x)" * 40 + ") > 0"), "times larger"),
    ]
    for bad, cause in causes:
        message = refusal(operator.api.post("policies/", json=TIME | {"rules": [rule("true"), bad]}))["rules"]
        assert message.startswith("Rule 2: ") and cause in message, message
    assert not Policy.objects.exists()


def test_a_wrong_field_is_refused_by_name(operator):
    wrong = [
        ("toolset", "nothing"),
        ("tool", "current_*"),
        ("tool", "system__current_time"),
        ("otherwise", "maybe"),
        ("approvers", "anyone"),
        ("timeout_seconds", 0),
        ("rules", "args.amount > 1"),
        ("rules", [rule("true")] * 51),
    ]
    for field, value in wrong:
        assert list(refusal(operator.api.post("policies/", json=TIME | {field: value}))) == [field], value


def test_a_second_policy_for_a_pair_is_refused_and_names_the_first(operator):
    operator.create("policies/", id="first", **TIME)
    assert "The policy first already covers" in refusal(operator.api.post("policies/", json=TIME))["tool"]


def test_a_policy_for_a_tool_that_is_not_listed_is_saved_with_a_warning(operator):
    assert "no tool named curent_time" in operator.create("policies/", **TIME | {"tool": "curent_time"})["warning"]
    assert "No such tool" in operator.browser.get("/approvals/").text


MISSING = {"when": "args.amonut > 1", "action": "allow"}


@pytest.mark.parametrize(
    ("later", "otherwise", "action"),
    [("block", "allow", "block"), (None, "block", "block"), ("allow", "block", "ask"), (None, "allow", "ask")],
)
def test_a_rule_that_errs_is_passed_over_and_the_call_at_least_asks(operator, later, otherwise, action):
    rules = [MISSING, *([{"when": "args.amount > 1", "action": later}] if later else [])]
    operator.create("policies/", **TIME | {"rules": rules, "otherwise": otherwise})

    assert verdict({"amount": 5}).action == action


def test_a_rule_that_reads_an_argument_which_the_schema_lacks_is_flagged(operator):
    rules = [{"when": 'args.timezone == "args.other"', "action": "ask"}, MISSING]
    flag = "Rule 2: system__current_time has no argument named amonut."
    typed = TIME | {
        "rule_when": [rule["when"] for rule in rules],
        "rule_action": ["ask", "allow"],
        "approvers": "owner",
    }

    assert flag in operator.browser.post("/approvals/_dry-run/", data=typed).text
    assert operator.create("policies/", **TIME, rules=rules)["warning"] == flag
