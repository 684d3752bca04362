import json
from typing import Annotated

import pytest
from pydantic import Field

from agents.runs.model_calls.summaries import DEFAULT_PROMPT
from agents.runs.models import Message, Step
from agents.runs.prompt import history
from tests.support.lab import decide, ok, open_items, settled
from tests.support.model_server import Reply, call, play

FILLER = "word " * 200


def wants_summary(body):
    return body["messages"][-1]["content"].endswith("Write the summary now.")


def summarising(lab, summary=None, otherwise=lambda body: None):
    """Has the model answer requests for a summary, and returns the list of them."""
    asked = []

    def respond(body):
        if not wants_summary(body):
            return otherwise(body)
        asked.append(body)
        return summary or Reply(f"summary {len(asked)}")

    lab.model.responder = respond
    return asked


@pytest.fixture
def small(lab):
    lab.add_provider("small", 2000)
    lab.model.window = 2000
    return {"provider": "small", "tools": ["bank__statement"], "system_prompt": ["Be kind."]}


def test_a_long_chat_is_compacted_before_the_window_fills_and_nothing_is_deleted(lab, member, small):
    asked, chat = summarising(lab), lab.chat(member, **small)
    for turn in range(14):
        assert chat.say(f"turn {turn} {FILLER}")["output"] == "ok"

    system, summary, *recent = lab.model.requests[-1]["messages"]
    assert (system["content"], lab.model.refused) == ("Be kind.", [])
    assert f"summary {len(asked)}" in summary["content"]
    assert recent[-1]["content"].startswith("turn 13")
    assert asked[0]["messages"][0]["content"] == DEFAULT_PROMPT
    assert "turn 0" in asked[0]["messages"][1]["content"]
    assert "summary 1" in asked[1]["messages"][1]["content"]
    assert (len(chat.contents("user")), len(chat.contents("summary"))) == (14, len(asked))
    rebuilt = history.as_sent(Step.objects.latest("id")).messages
    assert [message.content for message in rebuilt] == [message["content"] for message in [summary, *recent]]


def test_one_long_turn_is_compacted_at_a_steps_edge_and_its_request_stays(lab, member, small):
    steps = iter([Reply(**call("bank__statement", length=1200))] * 12 + [Reply("done")])
    asked = summarising(lab, otherwise=lambda body: next(steps))
    run = lab.chat(member, compaction_prompt="Keep the sources.", **small).say("The request")

    assert (run["output"], lab.model.refused) == ("done", [])
    assert asked[0]["messages"][0]["content"] == "Keep the sources."
    roles = [(message["role"], message["content"]) for message in lab.model.requests[-1]["messages"]]
    assert [content for role, content in roles if role == "user"][-1].endswith("The request")
    assert roles[-1][0] == "tool"


def test_a_part_that_is_past_the_window_is_summarised_in_pieces(lab, member, small):
    asked, chat = summarising(lab), lab.chat(member, **small)
    assert chat.say("first " + FILLER * 20 + "last")["error"]["code"] == "prompt_too_long"

    assert chat.say("Shorter, then")["output"] == "ok"
    assert len(asked) > 2
    assert ("first" in json.dumps(asked[0]), "last" in json.dumps(asked[-1])) == (True, True)
    assert chat.contents("summary") == [f"summary {len(asked)}"]


@pytest.mark.parametrize("summary", [Reply(""), Reply("no", status=400), Reply("long" * 3000)])
def test_a_useless_summary_changes_nothing_and_the_chat_goes_on(lab, member, small, summary):
    asked, chat = summarising(lab, summary), lab.chat(member, **small)
    for turn in range(9):
        assert chat.say(f"turn {turn} {FILLER}")["output"] == "ok"

    assert chat.contents("summary") == []
    assert 0 < len(asked) < 30
    assert "could not be compacted" in chat.contents("notice")[0]


def test_a_provider_that_refuses_the_prompt_as_too_long_gets_a_shorter_one(lab, member):
    summarising(lab)
    chat, lab.model.window = lab.chat(member, tools=[]), 1500
    for turn in range(8):
        assert chat.say(f"turn {turn} {FILLER}")["output"] == "ok"

    assert lab.model.refused
    assert chat.contents("summary")


def test_the_tools_and_room_for_the_answer_count_toward_the_window(lab, member):
    @lab.bank.toolset.tool
    async def wordy(text: Annotated[str, Field(description=FILLER * 4)]) -> str:
        return text

    def turns_until_compacted(agent_id, **fields):
        asked, chat = summarising(lab), lab.chat(member, agent_id, provider="small", **fields)
        while not asked:
            chat.say(FILLER)
        return len(chat.contents("user"))

    lab.add_provider("small", 4000)
    plain = turns_until_compacted("plain", tools=[], max_output_tokens=50)
    assert turns_until_compacted("equipped", tools=["bank__wordy"], max_output_tokens=50) <= plain - 2
    assert turns_until_compacted("talkative", tools=[], max_output_tokens=1000) <= plain - 2


def test_a_call_that_waits_stays_whole_when_its_result_brings_on_a_compaction(lab, member, operator, small):
    lab.policy("statement")
    asked, chat = summarising(lab), lab.chat(member, **small)
    for _ in range(4):
        chat.say(FILLER)
    run = chat.say(play(call("bank__statement", length=1500), {"echo": True}))
    assert (member.api.post(f"{chat.path}compact/").status_code, asked) == (409, [])

    ok(decide(operator, open_items(operator, run["id"])[0]))
    assert settled(member, run["id"])["output"].endswith("END")
    assert len(asked) == 1
    assert lab.model.requests[-1]["messages"][-2]["tool_calls"][0]["function"]["name"] == "bank__statement"


def test_compact_now(lab, member):
    summarising(lab)
    chat = lab.chat(member, tools=[])
    for turn in range(4):
        chat.say(f"turn {turn} {FILLER}")

    run = settled(member, ok(member.api.post(f"{chat.path}compact/"), 202)["id"])
    assert (run["status"], chat.contents("summary")) == ("completed", ["summary 1"])
    chat.say("next")
    sent = json.dumps(lab.model.requests[-1])
    assert ("turn 0" in sent, "turn 3" in sent) == (False, True)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_a_chat_of_three_hundred_turns_keeps_working_on_a_window_of_four_thousand_tokens(lab, member):
    lab.add_provider("small", 4000)
    lab.model.window = 4000
    asked, chat = summarising(lab), lab.chat(member, provider="small", tools=["bank__statement"])
    with chat.socket() as socket:
        for turn in range(300):
            steps = [call("bank__statement", length=500)] if turn % 20 == 0 else []
            socket.send(play(*steps, f"answer {turn}") + FILLER[:100])
            assert socket.until_run()[-1]["run"]["output"] == f"answer {turn}"

    assert lab.model.refused == []
    assert 3 < len(asked) < 30
    assert all(f"summary {number}\n" in body["messages"][1]["content"] for number, body in enumerate(asked[1:], 1))
    assert Message.objects.filter(role="user").count() == 300
