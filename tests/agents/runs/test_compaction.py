import json

import pytest

from agents.runs import history
from agents.runs.models import Step
from agents.runs.summaries import DEFAULT_PROMPT
from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call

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
