"""What was spent stays spent, and what an operator grants is what the card showed."""

import pytest

from agents.budgets import holds
from tests.support.lab import decide, ok, open_items, settled
from tests.support.model_server import Reply


def set_price(admin, output):
    return admin.create("prices/", id="p", provider="lab", model="fake", input=0, output=output)


def spend_a_million(lab, person):
    lab.model.will(Reply("ok", output_tokens=10**6))
    chat = lab.chat(person)
    chat.say("Hello")
    return chat


def cost(person):
    return ok(person.api.get("usage/", params={"by": "user"}))["results"][0]["cost"]


def card(lab, member):
    run = lab.chat(member).say("Hello")
    return open_items(member, run["id"])[0]


@pytest.fixture
def budget(operator):
    return operator.create("budgets/", id="daily", scope="user", period="day", max_cost=5)


@pytest.mark.parametrize("keeps_chat", [True, False])
def test_a_price_fills_in_only_what_had_none_and_outlives_its_provider(lab, admin, keeps_chat):
    chats = [spend_a_million(lab, admin)]
    if not keeps_chat:
        admin.api.delete(chats[0].path)
    assert cost(admin) is None

    set_price(admin, 2)
    spend_a_million(lab, admin)
    ok(admin.api.patch("prices/p/", json={"output": 10}))
    spend_a_million(lab, admin)
    assert cost(admin) == 14

    assert [admin.api.delete(path).status_code for path in ("agents/helper/", "providers/lab/")] == [204, 204]
    assert cost(admin) == 14


def test_a_lower_price_does_not_open_a_spent_budget(lab, admin, member, budget):
    set_price(admin, 6)
    spend_a_million(lab, member)

    ok(admin.api.patch("prices/p/", json={"output": 0}))

    assert card(lab, member)["arguments"] == {"cost": 5}


def test_a_card_about_a_missing_price_never_grants_money(lab, admin, member, monkeypatch):
    spend_a_million(lab, member)
    admin.create("budgets/", id="daily", scope="user", period="day", max_cost=5)
    old = card(lab, member)
    monkeypatch.setattr(holds, "BATCH", 0)
    set_price(admin, 6)

    assert ok(decide(admin, old), 409)["errors"][0]["code"] == "withdrawn"

    (new,) = open_items(admin, old["run"])
    assert (old["arguments"], new["arguments"]) == ({}, {"cost": 5})
    assert ok(admin.api.get("budgets/daily/meters/"))["results"][0]["added_cost"] == 0


def test_a_grant_names_its_budget_and_user_and_can_be_taken_back(lab, admin, operator, member, budget):
    set_price(admin, 6)
    spend_a_million(lab, member)
    item = card(lab, member)
    ok(decide(operator, item))
    settled(member, item["run"])

    (entry,) = ok(admin.api.get("audit/", params={"action": "grant"}))["results"]
    assert (entry["object_id"], entry["changes"]["user"], entry["changes"]["added_cost"]) == ("daily", "member", [0, 6])

    assert "Take back" in operator.browser.get("/budgets/daily/").text
    operator.browser.post("/budgets/daily/take-back/", data={"subject": "member"})
    assert card(lab, member)["kind"] == "budget"
    assert operator.api.post("budgets/daily/take-back/", json={"subject": "member"}).status_code == 409


def test_going_uncounted_covers_only_the_model_that_the_card_named(lab, operator, member, budget):
    item = card(lab, member)
    ok(decide(operator, item))
    settled(member, item["run"])
    lab.add_provider("dear", 100_000)

    assert lab.chat(member).say("Again")["status"] == "completed"
    assert lab.chat(member, "other", provider="dear").say("Hello")["status"] == "parked"


def test_a_new_agent_does_not_inherit_the_spending_of_a_deleted_one(lab, operator):
    operator.create("budgets/", scope="agent", period="day", max_tokens=1000)
    spend_a_million(lab, operator)
    assert operator.api.delete("agents/helper/").status_code == 204

    assert lab.chat(operator).say("Hello")["status"] == "completed"


def test_a_deletion_lists_what_goes_with_it_and_each_is_audited_with_its_fields(lab, admin, member):
    lab.agent()
    set_price(admin, 2)
    admin.create("budgets/", id="cap", scope="user", period="day", max_tokens=7, agent="helper", user="member")

    assert "The budget cap" in admin.browser.get("/agents/helper/delete/").text
    assert "The price p: fake" in admin.browser.get("/providers/lab/delete/").text
    assert "The budget cap" in admin.browser.get("/admin/agents/agent/helper/delete/").text
    admin.api.delete("agents/helper/")
    admin.api.delete("providers/lab/")

    def deleted(words):
        found = ok(admin.api.get("audit/", params={"action": "delete", "search": words}))["results"]
        return {entry["kind"]: entry["changes"] for entry in found}

    assert deleted("max_tokens helper")["budget"]["user"] == ["member", None]
    assert deleted("fake")["price"]["provider"] == ["lab", None]


def test_the_audit_log_finds_a_deleted_field_by_letters_outside_ascii(lab, admin):
    lab.agent(description="Prüft 发票")
    admin.api.delete("agents/helper/")

    for words in ("prüft", "发票"):
        assert len(ok(admin.api.get("audit/", params={"action": "delete", "search": words}))["results"]) == 1
    assert "2 results" in admin.browser.get("/admin/core/auditentry/", params={"q": "发票"}).text
