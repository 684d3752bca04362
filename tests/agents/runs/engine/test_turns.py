import threading

import pytest

from tests.support.lab import call_statuses, ok, settled
from tests.support.model_server import Reply, call, play
from tests.support.registries import offer_toolset
from tests.support.waiting import eventually
from toolsets.functions import FunctionToolset

PAY = call("bank__pay", amount=5)


def test_a_turn_calls_a_tool_and_answers_from_its_result(lab, member):
    chat = lab.chat(member, system_prompt=["Be exact."])
    assert (chat.read()["run"], lab.model.requests) == (None, [])
    run = chat.say(play(PAY, {"echo": True}))

    assert (run["status"], run["output"], run["stop_reason"], run["error"]) == ("completed", "paid 5", "stop", None)
    (made,) = run["tool_calls"]
    assert (made["tool"], made["arguments"], made["result"]) == ("bank__pay", {"amount": 5}, "paid 5")
    assert run["usage"]["output_tokens"] == 2
    _, asked, result, answer = chat.messages()
    assert asked["tool_calls"] == [{"id": made["id"], "tool": "bank__pay", "arguments": {"amount": 5}}]
    assert (result["role"], result["tool_call_id"], result["is_error"]) == ("tool", made["id"], False)
    assert (answer["seq"], answer["agent"]) == (4, "helper")
    assert [request["messages"][0] for request in lab.model.requests] == [
        {"role": "system", "content": "Be exact."}
    ] * 2
    assert lab.bank.ran == [("pay", 5)]


def test_the_system_prompt_goes_verbatim_and_unset_options_are_not_sent(lab, member):
    lab.chat(member, tools=[], system_prompt=[" Be {{ brief }}.\n", "Two"]).say("hi")
    lab.chat(member, "bare", tools=["bank__pay"], temperature=0, max_output_tokens=9).say("hi")

    first, second = lab.model.requests
    assert first["messages"][0] == {"role": "system", "content": " Be {{ brief }}.\n\n\nTwo"}
    assert not {"temperature", "max_tokens", "tools"} & first.keys()
    assert [message["role"] for message in second["messages"]] == ["user"]
    assert (second["temperature"], second["max_tokens"]) == (0, 9)
    assert [tool["function"]["name"] for tool in second["tools"]] == ["bank__pay"]


def test_two_toolsets_may_share_a_bare_name(lab, member, monkeypatch):
    shop = FunctionToolset("shop")

    @shop.tool
    async def pay(amount: int) -> str:
        """Pay at the till."""
        return "paid at the till"

    offer_toolset(monkeypatch, shop)
    lab.policy(otherwise="block")
    run = lab.chat(member, tools=["bank__pay", "shop__pay"]).say(play(PAY, call("shop__pay", amount=5)))

    assert (call_statuses(run), run["tool_calls"][1]["result"]) == (["denied", "succeeded"], "paid at the till")
    assert lab.bank.ran == []


def test_calls_run_side_by_side_and_their_results_keep_the_order_asked(lab, member):
    chat = lab.chat(member)
    calls = [["bank__hold", {"tag": "a"}], ["bank__hold", {"tag": "b"}], ["bank__pay", {"amount": 1}]]
    run_id = chat.send(play({"calls": calls}, {"echo": True}))
    eventually(lambda: len(lab.bank.ran) == 3)
    lab.bank.release.set()

    assert settled(member, run_id)["output"] == "held a|held b|paid 1"


def test_a_toolset_that_asks_for_order_gets_one_call_at_a_time(lab, member):
    calls = [["bank__post", {"tag": "a"}], ["bank__post", {"tag": "b"}]]
    run_id = lab.chat(member).send(play({"calls": calls}, {"echo": True}))
    eventually(lambda: lab.bank.ran)

    assert call_statuses(ok(member.api.get(f"runs/{run_id}/"))) == ["started", "pending"]
    lab.bank.release.set()
    assert settled(member, run_id)["output"] == "held a|held b"


@pytest.mark.parametrize(
    ("name", "arguments", "status", "words"),
    [
        ("bank__overdraw", {}, "failed", "The account is empty."),
        ("bank__rob", {}, "denied", "bank__rob"),
        ("system__current_time", {}, "denied", "not allowed"),
        ("bank__pay", {"amount": "lots"}, "failed", "amount"),
        ("bank__pay", '{"amount": 5', "failed", "JSON"),
        ("bank__pay", "[5]", "failed", "object"),
    ],
)
def test_a_call_that_cannot_succeed_goes_back_to_the_model_as_an_error(lab, member, name, arguments, status, words):
    chat = lab.chat(member)
    run = chat.say(play({"calls": [[name, arguments]]}, {"echo": True}))

    assert (run["status"], call_statuses(run)) == ("completed", [status])
    assert words in run["output"]
    assert chat.messages("tool")[0]["is_error"]
    assert lab.bank.ran == []


def test_a_long_result_is_cut_for_the_model_and_whole_for_a_person(lab, member):
    chat = lab.chat(member)
    run = chat.say(play(call("bank__statement", length=1_000_000), "read"))

    sent = lab.model.requests[-1]["messages"][-1]["content"]
    assert len(sent) < 51_000
    assert "of 1,000,000 characters" in sent
    assert run["tool_calls"][0]["result"].endswith("END")


def test_max_tool_rounds_ends_a_runaway_turn_and_the_chat_goes_on(lab, member):
    chat = lab.chat(member, max_tool_rounds=2)
    run = chat.say(play(*[PAY] * 9))

    assert (run["status"], run["stop_reason"]) == ("completed", "max_tool_rounds")
    assert call_statuses(run) == ["succeeded", "succeeded", "cancelled"]
    assert "limit of tool rounds" in chat.contents("notice")[0]
    assert chat.say("go on")["output"] == "ok"


def test_the_token_cap_covers_the_whole_turn(lab, member):
    run = lab.chat(member, max_output_tokens=10).say(play(*[PAY | {"output_tokens": 6}] * 3))

    assert [request["max_tokens"] for request in lab.model.requests] == [10, 4]
    assert (run["status"], run["stop_reason"]) == ("completed", "max_output_tokens")


def test_a_call_cut_off_by_the_length_limit_does_not_run(lab, member):
    chat = lab.chat(member)
    run = chat.say(play(PAY | {"finish": "length"}))

    assert (run["stop_reason"], lab.bank.ran) == ("length", [])
    assert chat.say("again")["output"] == "ok"


def test_a_failed_run_says_why_and_the_next_message_works(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("Incorrect API key", status=401))
    run = chat.say("hi")

    assert run["status"] == "failed"
    assert "Incorrect API key" in run["error"]["detail"]
    assert chat.say("again")["output"] == "ok"
    assert member.api.post(f"runs/{run['id']}/retry/").status_code == 409


def test_retry_goes_on_from_where_the_run_failed(lab, member):
    lab.model.will(Reply(**PAY), Reply("no", status=400), Reply(echo=True))
    run = lab.chat(member).say("pay")

    assert ok(member.api.post(f"runs/{run['id']}/retry/"))["status"] == "queued"
    again = settled(member, run["id"])
    assert (again["output"], again["error"], lab.bank.ran) == ("paid 5", None, [("pay", 5)])


def test_an_empty_answer_is_left_out_of_later_requests(lab, member):
    chat = lab.chat(member)
    lab.model.will("")
    assert chat.say("one")["output"] == ""

    assert chat.say("two")["output"] == "ok"
    assert "assistant" not in [message["role"] for message in lab.model.requests[-1]["messages"]]


def test_a_message_sent_in_mid_answer_comes_after_that_answer_and_is_answered(lab, member):
    chat, hold = lab.chat(member), threading.Event()
    lab.model.will(Reply("first answer", hold=hold), "second answer")
    first = chat.send("one")
    eventually(lambda: lab.model.streams)
    assert chat.send("two") == first
    hold.set()

    eventually(lambda: len(chat.contents("assistant")) == 2)
    assert [message["content"] for message in lab.model.requests[-1]["messages"]] == ["one", "first answer", "two"]


def test_a_message_sent_during_a_call_comes_after_its_result(lab, member):
    chat = lab.chat(member)
    run_id = chat.send(play(call("bank__hold", tag="a")))
    eventually(lambda: lab.bank.ran)
    chat.send("also this")
    lab.bank.release.set()

    assert settled(member, run_id)["output"] == "ok"
    assert [message["role"] for message in lab.model.requests[-1]["messages"]][-2:] == ["tool", "user"]
    assert chat.read()["run"] == run_id


def test_nuls_and_half_surrogates_are_stored_and_sent(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("a\x00b \ud83d", calls=[["bank__pay", '{"amount": 1, "to": "\\u0000\\udc00"}']]))
    response = member.api.post(
        f"{chat.path}messages/", content=rb'{"content": "x\u0000\ud800"}', headers={"Content-Type": "application/json"}
    )

    run = settled(member, ok(response, 202)["run"]["id"])
    assert (run["status"], run["tool_calls"][0]["arguments"]["to"]) == ("completed", "\ufffd\ufffd")
    assert chat.contents("user") == ["x\ufffd\ufffd"]
