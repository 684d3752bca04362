"""A turn that fails, breaks off, is kept waiting or meets a compaction."""

import threading

import pytest
from django.utils import timezone

from agents.providers import streaming
from agents.runs.engine import lease
from agents.runs.models import Run
from tests.console.pages import texts
from tests.support.lab import ok, settled
from tests.support.model_server import Reply
from tests.support.waiting import eventually

LONG = "Some words that are worth a summary. " * 40


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(streaming, "FIRST_PAUSE_SECONDS", 0.001)


def retry(person, run):
    return settled(person, ok(person.api.post(f"runs/{run['id']}/retry/"))["id"])


def test_retry_runs_the_agent_that_the_chat_shows(lab, operator):
    lab.agent("other", tools=["system__current_time"], system_prompt=["I am the other."])
    chat = lab.chat(operator)
    lab.model.will(Reply(calls=[("bank__pay", {"amount": 1})]), Reply(status=401))
    failed = chat.say("Hello")
    ok(operator.api.patch(chat.path, json={"agent": "other"}))

    assert retry(operator, failed)["agent"] == "other"

    request = lab.model.requests[-1]
    assert (request["messages"][0]["content"], len(request["tools"]), lab.bank.ran) == (
        "I am the other.",
        1,
        [("pay", 1)],
    )
    usage = ok(operator.api.get("usage/", params={"by": "agent"}))["results"]
    assert sorted(row["calls"] for row in usage) == [1, 1]


def test_an_answer_that_broke_off_stays_on_the_page_and_never_reaches_the_model(lab, member):
    chat = lab.chat(member)
    lab.model.will(*[Reply("Half of it", cut=True, gap=0.02)] * 3)
    assert chat.say("Hello")["error"]["code"] == "broken_stream"

    chat.say("Again")

    page = member.browser.get(f"/{chat.path}").text
    assert "Half of it" in page and "The answer broke off here" in page
    assert "Half" not in str(lab.model.requests[-1])


def test_a_call_written_as_text_runs_nothing_and_is_explained(lab, member):
    chat = lab.chat(member)
    written = '<tool_call>\n{"name": "bank__pay", "arguments": {"amount": 1}}\n</tool_call>'
    lab.model.will(f"Such a call looks like this:\n```\n{written}\n```", written)

    chat.say("How?")
    assert chat.contents("notice") == []
    chat.say("Pay")

    assert ("tool parsing is off" in chat.contents("notice")[0], lab.bank.ran) == (True, [])


def test_a_long_rate_limit_is_waited_out_as_rows(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("Slow down", status=429, retry_after=55))
    run_id = chat.send("Hello")

    waiting = eventually(lambda: (run := ok(member.api.get(f"runs/{run_id}/")))["wake_at"] and run)
    assert waiting["status"] == "waiting"
    assert eventually(lambda: not lease.held)
    assert "asks to wait" in member.browser.get(f"/{chat.path}").text

    Run.objects.update(wake_at=timezone.now())
    assert settled(member, run_id)["output"] == "ok"


def test_a_provider_cannot_keep_a_run_waiting_for_ever(lab, member):
    lab.model.will(Reply("Come back tomorrow", status=429, retry_after=86_400))

    assert lab.chat(member).say("Hello")["error"]["code"] == "rate_limited"


@pytest.mark.parametrize(
    ("role", "step", "links"), [("member", "Tell an admin", []), ("admin", "Check the provider's API key", ["lab"])]
)
def test_a_providers_failure_gives_each_reader_the_step_that_they_can_take(lab, make_person, role, step, links):
    person = make_person("reader", role)
    chat = lab.chat(person)
    lab.model.will(Reply("Unauthorized", status=401))

    detail = chat.say("Hello")["error"]["detail"]

    page = person.browser.get(f"/{chat.path}")
    (shown,) = texts(page, ".state .notice")
    assert step in shown and step in detail
    assert ("key" in shown + detail) == (role == "admin")
    assert [link.split()[-1] for link in texts(page, ".state a[href^='/providers/']")] == links


@pytest.fixture
def long_chat(lab, member):
    chat = lab.chat(member)
    for _ in range(4):
        chat.say(LONG)
    return chat


def compact(chat):
    return ok(chat.person.api.post(f"{chat.path}compact/"), 202)["id"]


def test_a_message_sent_during_a_compaction_names_the_run_that_answers_it(lab, member, long_chat):
    lab.model.will(Reply("The summary.", hold=(release := threading.Event())), "The answer.")
    compaction = compact(long_chat)
    eventually(lambda: lab.model.streams)

    turn = long_chat.send("So?")
    release.set()

    assert (settled(member, turn)["output"], settled(member, compaction)["output"]) == ("The answer.", "The summary.")
    assert "The summary." in lab.model.requests[-1]["messages"][0]["content"]


def test_a_failed_turn_can_still_be_retried_after_a_compaction(lab, member, long_chat):
    lab.model.will(Reply(status=401), "The summary.")
    failed = long_chat.say("My request")

    settled(member, compact(long_chat))

    assert texts(member.browser.get(f"/{long_chat.path}"), ".state button") == ["Retry"]
    assert retry(member, failed)["output"] == "ok"
    assert lab.model.requests[-1]["messages"][-1]["content"] == "My request"


@pytest.mark.parametrize(("second", "kept"), [(Reply("Whole."), ["Whole."]), (Reply("Cut again", finish="length"), [])])
def test_a_summary_that_was_cut_off_is_not_used(lab, member, long_chat, second, kept):
    lab.model.will(Reply("The user wants", finish="length"), second)

    settled(member, compact(long_chat))

    assert long_chat.contents("summary") == kept
