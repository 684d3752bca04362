"""Each wire format behind the real loop, so that what is sent back has been through the database."""

import pytest

from agents.models import Agent
from agents.providers.adapters.common.wire_names import wire_names
from agents.providers.models import Provider
from tests.agents.providers.paths import only
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.wire.server import KEY, Refuse, Reply, Think, Use

PAY = "bank__pay"


def agent_on(path, tools=(PAY,)):
    models = [{"name": path.server.model, "context_window": 100_000}]
    Provider(id=path.kind, kind=path.kind, base_url=path.server.url, api_key=KEY, models=models).commit(None)
    Agent(id=path.kind, provider_id=path.kind, model=path.server.model, tools=list(tools)).commit(None)
    return path.kind


def test_a_chat_goes_from_provider_to_provider_and_each_signature_only_to_its_own(lab, member, path_to):
    paths = [path_to(kind) for kind in ("anthropic", "gemini", "ollama", "bedrock", "openai_compatible", "mistral")]
    chat = lab.chat(member)
    for amount, path in enumerate(paths):
        signature = "" if path.kind in ("ollama", "mistral") else f"U2lnbmVk{amount:04}"
        on_call = signature if path.kind in ("gemini", "openai_compatible") else ""
        thought = [Think(f"Thought {amount}.", signature)] if path.kind != "mistral" else []
        path.server.play(Reply(*thought, Use(PAY, f'{{"amount": {amount}}}', signature=on_call)), Reply("Paid."))
        ok(member.api.patch(chat.path, json={"agent": agent_on(path)}))

        run = chat.say("Pay")
        assert (run["error"], run["output"]) == (None, "Paid."), path.kind
        assert path.sent.count("U2lnbmVk") == path.sent.count(signature or "U2lnbmVk")
        assert signature in path.sent
        assert all(f"paid {past}" in path.sent and f"Thought {past}." not in path.sent for past in range(amount))
    assert lab.bank.ran == [("pay", amount) for amount in range(len(paths))]


def test_no_call_of_a_broken_or_cut_off_stream_runs_and_the_next_message_works(lab, member, path):
    chat, payment = lab.chat(member, agent_on(path)), Use(PAY, '{"amount": 1}')
    path.server.play(Reply("Half", payment, finish=None, then="reset"))
    assert chat.say("Pay")["status"] == "failed"
    path.server.play(Reply(payment, finish="length"))
    assert chat.say("Pay")["stop_reason"] == "length"

    path.server.play(Reply("Hello again."))
    assert chat.say("Hello")["output"] == "Hello again."
    assert (lab.bank.ran, "Half" in path.sent) == ([], False)


def test_a_prompt_refused_in_the_providers_own_words_is_compacted_and_sent_again(lab, member, path):
    chat = lab.chat(member, agent_on(path))
    chat.say("Old words. " * 300)
    path.server.play(Refuse(400, path.server.too_long), Reply("The gist."), Reply("Answered."))

    assert chat.say("New words.")["output"] == "Answered."
    assert ["Old words" in path.sent, "The gist." in path.sent, "New words" in path.sent] == [False, True, True]


@only("openai_compatible", "anthropic")
@pytest.mark.parametrize("name", ["pay.all", "pay" * 25])
def test_a_policy_holds_for_a_tool_that_the_model_knows_by_an_alias(lab, member, operator, path, name):
    @lab.bank.toolset.tool(name=name)
    async def pay_all() -> str:
        return "paid all"

    tool = f"bank__{name}"
    lab.policy(name)
    path.server.play(Reply(Use(wire_names([tool], letter_first=False)[tool])), Reply("Done."))
    run = lab.chat(member, agent_on(path, [tool])).say("Pay")

    (item,) = open_items(operator, run["id"])
    assert (item["tool"], tool in path.sent) == (tool, False)
    ok(decide(operator, item))
    assert call_statuses(settled(member, run["id"])) == ["succeeded"]
