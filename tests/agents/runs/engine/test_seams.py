"""What higher apps and users' toolsets can rely on."""

from agents.runs.engine import lease
from agents.runs.models import Transcript
from agents.runs.prompt.system import SystemPart, system_parts
from agents.runs.state.tree import locked
from tests.support.lab import call_statuses, decide, open_items
from tests.support.model_server import call, play
from tests.support.registries import offer_toolset, restore_afterwards
from toolsets.contract import Result, Tool


class Safe:
    id = "safe"

    def __init__(self):
        self.key_holders, self.contexts = {"operator"}, []

    def tools(self):
        return [Tool("safe", name, "", {"type": "object"}) for name in ("look", "open")]

    def tools_for(self, context):
        self.contexts.append(context)
        return self.tools() if context.username in self.key_holders else self.tools()[:1]

    async def call(self, name, arguments, context):
        return Result(f"{name} by {context.username} in {context.run_id} as {context.call_id}")


def test_a_toolset_lists_and_calls_for_each_caller(lab, operator, member, monkeypatch):
    offer_toolset(monkeypatch, safe := Safe())
    lab.agent(tools=["safe__look", "safe__open"])

    refused = lab.chat(member).say(play(call("safe__open")))
    assert [tool["function"]["name"] for tool in lab.model.requests[0]["tools"]] == ["safe__look"]
    assert call_statuses(refused) == ["denied"] and safe.contexts[0].run_id == refused["id"]

    run = lab.chat(operator).say(play(call("safe__open")))
    assert run["tool_calls"][0]["result"] == f"open by operator in {run['id']} as {run['tool_calls'][0]['id']}"


def test_a_tool_that_is_no_longer_offered_cannot_be_approved(lab, admin, operator, monkeypatch):
    offer_toolset(monkeypatch, safe := Safe())
    lab.policy("open", toolset="safe")
    (item,) = open_items(admin, lab.chat(operator, tools=["safe__open"]).say(play(call("safe__open")))["id"])
    safe.key_holders.clear()

    assert decide(admin, item).status_code == 409


def test_parts_of_the_system_prompt_follow_the_agents_own_in_order(lab, member, monkeypatch):
    restore_afterwards(monkeypatch, system_parts)
    system_parts.add(SystemPart(20, lambda version, transcript: f"In a {transcript.kind}."))
    system_parts.add(SystemPart(10, lambda version, transcript: "First."), SystemPart(15, lambda *_: ""))

    lab.chat(member, system_prompt=["Be brief."]).say("Hello")

    assert lab.model.requests[0]["messages"][0]["content"] == "Be brief.\n\nFirst.\n\nIn a chat."


def test_a_tree_saves_json_that_was_changed_in_place(lab, member):
    chat = lab.chat(member)
    for value in (1, True):
        with locked(chat.id) as tree:
            tree.home.client_settings.setdefault("nested", {})["value"] = value

        assert Transcript.objects.get(id=chat.id).client_settings["nested"]["value"] is value


def test_a_listing_that_raises_offers_nothing_and_the_turn_goes_on(lab, member, monkeypatch):
    offer_toolset(monkeypatch, safe := Safe())
    safe.key_holders = None

    assert lab.chat(member, tools=["safe__look"]).say("Hello")["status"] == "completed"
    assert "tools" not in lab.model.requests[0]


def test_a_lease_that_is_closed_while_its_claim_waits_holds_nothing(lab, member, monkeypatch):
    claim, closed = lease.Lease._claim, []

    def close_first(self):
        if not closed:
            closed.append(self.close())
        try:
            return claim(self)
        finally:
            closed.append(lease.held.get(self.run_id) is self)

    monkeypatch.setattr(lease.Lease, "_claim", close_first)

    assert lab.chat(member).say("Hello")["status"] == "completed"
    assert closed == [None, False, True]
