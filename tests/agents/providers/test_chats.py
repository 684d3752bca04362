"""Each wire format behind the real loop, so that what is sent back has been through the database."""

import base64
import re

import pytest

from agents.providers.adapters.common.wire_names import wire_names
from tests.agents.providers.paths import only
from tests.chats.test_attachments import picture
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.wire.server import Refuse, Reply, Think, Use
from toolsets.contract import Image, Result

PAY = "bank__pay"


def test_a_chat_goes_from_provider_to_provider_and_each_signature_only_to_its_own(lab, member, path_to):
    kinds = ("anthropic", "responses", "gemini", "ollama", "bedrock", "openai_compatible", "vertex", "mistral")
    paths = [path_to(kind) for kind in kinds]
    chat = lab.chat(member)
    for amount, path in enumerate(paths):
        signature = "" if path.kind in ("ollama", "mistral") else f"U2lnbmVk{amount:04}"
        on_call = signature if path.kind in ("gemini", "vertex", "openai_compatible") else ""
        thought = [Think(f"Thought {amount}.", signature)] if path.kind != "mistral" else []
        path.server.play(Reply(*thought, Use(PAY, f'{{"amount": {amount}}}', signature=on_call)), Reply("Paid."))
        ok(member.api.patch(chat.path, json={"agent": path.agent()}))

        run = chat.say("Pay")
        assert (run["error"], run["output"]) == (None, "Paid."), path.kind
        assert path.sent.count("U2lnbmVk") == path.sent.count(signature or "U2lnbmVk")
        assert signature in path.sent
        assert all(f"paid {past}" in path.sent and f"Thought {past}." not in path.sent for past in range(amount))
    assert lab.bank.ran == [("pay", amount) for amount in range(len(paths))]
    for amount, path in enumerate(paths):
        ok(member.api.patch(chat.path, json={"agent": path.kind}))
        assert chat.say("And back")["output"] == "Paid.", path.kind
        assert not any(f"Thought {other}." in path.sent for other in range(len(paths)) if other != amount)


def test_no_call_of_a_broken_or_cut_off_stream_runs_and_the_next_message_works(lab, member, path):
    chat, payment = lab.chat(member, path.agent()), Use(PAY, '{"amount": 1}')
    path.server.play(Reply("Half", payment, finish=None, then="reset"))
    assert chat.say("Pay")["status"] == "failed"
    path.server.play(Reply(payment, finish="length"))
    assert chat.say("Pay")["stop_reason"] == "length"

    path.server.play(Reply("Hello again."))
    assert chat.say("Hello")["output"] == "Hello again."
    assert (lab.bank.ran, "Half" in path.sent) == ([], False)


def test_a_prompt_refused_in_the_providers_own_words_is_compacted_and_sent_again(lab, member, path):
    chat = lab.chat(member, path.agent())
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
    run = lab.chat(member, path.agent([tool])).say("Pay")

    (item,) = open_items(operator, run["id"])
    assert (item["tool"], tool in path.sent) == (tool, False)
    ok(decide(operator, item))
    assert call_statuses(settled(member, run["id"])) == ["succeeded"]


@only("anthropic")
def test_an_image_from_a_tool_is_seen_by_the_model_and_the_user(lab, member, path):
    red = base64.b64encode(picture()).decode()

    @lab.bank.toolset.tool
    async def chart() -> Result:
        return Result("A chart.", images=(Image("image/png", red),))

    path.server.play(Reply(Use("bank__chart")), Reply("Red."))
    chat = lab.chat(member, path.agent(["bank__chart"], vision=True))
    chat.say("Draw")
    assert red in path.sent
    (shown,) = re.findall(
        r'</details>\s*<div[^>]*>\s*<div[^>]*hx-get="([^"]*)"', member.browser.get(f"/{chat.path}").text
    )
    assert red in member.browser.get(shown).text


@only("openai")
def test_more_tools_than_a_provider_takes_are_refused_in_the_form_and_shown_in_the_status(lab, operator, admin, path):
    for number in range(129):
        lab.bank.toolset.tool(name=f"t{number}")(lambda: "")
    lab.agent()
    refused = operator.api.patch("agents/helper/", json=path.provider())
    assert "at most 128 tools" in ok(refused, 400)["errors"][0]["detail"]
    ok(admin.api.patch("providers/lab/", json={"kind": "openai"}))
    assert "too_many_tools" in operator.api.get("agents/helper/status/").text
