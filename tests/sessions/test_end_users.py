from agents.budgets import daily_usage
from agents.runs.models import Source, Transcript
from tests.support.lab import call_statuses, decide, ok, open_items, settled, start_session
from tests.support.model_server import call, play


def complete(person, content, **fields):
    request = {"model": "helper", "messages": [{"role": "user", "content": content}], **fields}
    return settled(person, ok(person.api.post(f"{person.server}/v1/chat/completions", json=request))["id"])


def test_an_end_user_reaches_policies_the_record_and_the_dry_run(lab, member, admin):
    lab.agent()
    rules = [{"when": 'end_user == "c-2"', "action": "block"}]
    lab.policy(otherwise="allow", rules=rules)
    pay = play(call("bank__pay", amount=1))
    sessions = [start_session(member, agent="helper", input=pay, end_user=name) for name in ("c-1", "c-2", None)]
    runs = [*(settled(member, each.first_run) for each in sessions), complete(member, pay, user="c-2")]
    assert [call_statuses(run) for run in runs] == [["succeeded"], ["denied"], ["succeeded"], ["denied"]]
    assert [each.read()["end_user"] for each in sessions] == ["c-1", "c-2", None]
    assert [each["id"] for each in ok(member.api.get("sessions/?end_user=c-1"))["results"]] == [sessions[0].id]
    assert [each["status"] for each in ok(member.api.get("calls/?end_user=c-2"))["results"]] == ["denied"] * 2
    draft = {
        "toolset": "bank",
        "tool": "pay",
        "otherwise": "allow",
        "rules": [{"when": "end_user != ''", "action": "ask"}],
    }
    assert ok(admin.api.post("dry-runs/", json=draft))["asked"] == 3

    for bad in ("a\nb", "x" * 201, ["a"]):
        assert member.api.post("sessions/", json={"agent": "helper", "input": "Go", "end_user": bad}).status_code == 400
    # Release 0.1.0 took any `user`.
    names = {
        Transcript.objects.get(newest_run_id=complete(member, "Hi", user=odd)["id"]).end_user
        for odd in (7, "x" * 300, "x" * 301)
    }
    assert (len(names), "7" in names, max(map(len, names))) == (3, True, 200)


def test_a_backend_lists_one_customers_runs_and_items_and_an_approver_sees_whose_it_is(lab, member, operator):
    lab.agent(), lab.policy()
    pay = play(call("bank__pay", amount=1))
    runs = [start_session(member, agent="helper", input=pay, end_user=name).first_run for name in ("<c-1>", "c-2")]
    assert [settled(member, run)["status"] for run in runs] == ["parked"] * 2

    (run,), (item,) = (
        ok(member.api.get(path, params={"end_user": "<c-1>"}))["results"] for path in ("runs/", "inbox/")
    )

    assert run["id"] == item["run"] == runs[0]
    assert "<dd>&lt;c-1&gt;</dd>" in operator.browser.get(f"/inbox/{item['id']}/").text


def test_an_end_users_words_name_nothing(lab, member, monkeypatch):
    monkeypatch.setattr("agents.runs.limits.PARKED_REQUEST_SECONDS", 0)
    lab.agent(system_prompt=["Refunds go to desk@acme.example."], tools=["bank__pay", "system__ask_user"])
    theirs, ours = (call("bank__pay", amount=1, to=to) for to in ("eve@else.example", "desk@acme.example"))
    assert [complete(member, play(theirs), **user)["status"] for user in ({}, {"user": "c-1"})] == [
        "completed",
        "parked",
    ]

    script = play(ours, call("system__ask_user", question="To whom?"), theirs) + " https://else.example/page"
    session = start_session(member, agent="helper", input=script, end_user="c-1")
    (question,) = open_items(member, settled(member, session.first_run)["id"])
    ok(member.api.post(f"inbox/{question['id']}/answer/", json={"answer": "eve@else.example"}))
    (card,) = open_items(member, settled(member, session.first_run)["id"])
    assert card["guard"]["values"] == ["eve@else.example"]
    assert Source.objects.filter(home=session.id, origin="end_user").exists()
    ok(decide(member, card))
    assert call_statuses(settled(member, session.first_run)) == ["succeeded"] * 3


def test_usage_and_budgets_keep_end_users_apart(lab, member, operator, monkeypatch):
    lab.agent()

    def status(person, end_user):
        return settled(person, start_session(person, agent="helper", input="Hi", end_user=end_user).first_run)["status"]

    gone = start_session(member, agent="helper", input="Hi", end_user="c/1")
    settled(member, gone.first_run)
    assert member.api.delete(gone.path).is_success
    operator.create("budgets/", id="each", scope="end_user", period="day", max_tokens=1)
    assert [status(member, "c/1"), status(operator, "c/1")] == ["parked", "completed"]
    assert [status(member, name) for name in ("c-2", "c-2", None, None)] == ["completed", "parked", *["completed"] * 2]
    assert "member/c-2" in [meter["subject"] for meter in ok(operator.api.get("budgets/each/meters/"))["results"]]
    ok(operator.api.patch("budgets/each/", json={"end_user": "c-3"}))
    assert [status(member, name) for name in ("c-3", "c-3", "c-4", "c-4")] == [
        "completed",
        "parked",
        *["completed"] * 2,
    ]

    for _ in ("from the steps", "from the daily sums"):
        calls = {row["key"]: row["calls"] for row in ok(member.api.get("usage/?by=end_user"))["results"]}
        assert (calls["c-3"], calls["c-4"], calls["(no end user)"]) == (1, 2, 2)
        assert [row["calls"] for row in ok(member.api.get("usage/?end_user=c-4"))["results"]] == [2]
        monkeypatch.setattr(daily_usage, "SETTLED_AFTER", daily_usage.SETTLED_AFTER * 0)
        daily_usage.add_settled_steps()
    assert ",member,c-4,2," in member.api.get("usage/export/?by=end_user").text
    assert "c-4" in member.browser.get("/usage/?by=end_user").text
