"""The official OpenAI client, against agents."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from agents.runs import limits
from agents.runs.models import Run
from chats.completions.streaming import STARTED_AGAIN
from primer_site.core.patches.django_asgi import VIEW_THREADS
from tests.chats.test_attachments import picture
from tests.support.lab import decide, ok, open_items, settled
from tests.support.model_server import Reply, call, play
from tests.support.rest import Orders
from tests.support.waiting import eventually

TOOL = {"type": "function", "function": {"name": "weather"}}
PAY = play(call("bank__pay", amount=5), {"echo": True})


@pytest.fixture
def client(lab, member, server):
    lab.agent(system_prompt=["Be brief."])
    transport = openai.DefaultHttpxClient(verify=False, trust_env=False)
    with openai.OpenAI(base_url=f"{server}/v1", api_key=member.token, http_client=transport) as client:
        yield client


def ask(client, content, **fields):
    return client.chat.completions.create(**{"model": "helper", "messages": [said("user", content)]} | fields)


def said(role, content):
    return {"role": role, "content": content}


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def answer(client, content, stream):
    return text_of(ask(client, content, stream=True)) if stream else ask(client, content).choices[0].message.content


def inbox(person):
    return ok(person.api.get("inbox/", params={"status": "open"}))["results"]


def test_the_models_are_the_agents_that_the_role_may_run(client, lab):
    lab.agent("payroll", min_role="admin")
    assert [model.id for model in client.models.list()] == ["helper"]
    assert client.models.retrieve("helper").object == "model"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("payroll")
    with pytest.raises(openai.PermissionDeniedError):
        ask(client, "hi", model="payroll")
    assert not Run.objects.exists()


def test_the_model_gets_every_message_in_order_and_the_clients_system_text_last(client, lab, member):
    history = [said("user", "One"), said("assistant", "Two"), said("user", [{"type": "text", "text": " Three\n"}])]
    messages = [said("system", "In French."), *history, said("developer", "Politely.")]
    completion = ask(client, "", messages=messages, tools=[])
    (request,) = lab.model.requests
    system = said("system", "Be brief.\n\nIn French.\n\nPolitely.")
    assert request["messages"] == [system, *history[:2], said("user", " Three\n")]
    assert "temperature" not in request
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == ("ok", "stop")
    usage = settled(member, completion.id)["usage"]
    assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (usage["input_tokens"], 1)
    assert ok(member.api.get("chats/"))["results"] == []


def test_words_arrive_while_the_model_writes_and_usage_comes_last(client, lab):
    lab.model.will(
        Reply("Paying.", calls=[("bank__pay", {"amount": 5})]), Reply("It is paid 🎉", hold=threading.Event())
    )
    hold = lab.model.queue[1].hold
    stream, chunks = ask(client, "Pay", stream=True, stream_options={"include_usage": True}), []
    while not text_of(chunks).endswith("It "):
        chunks.append(next(stream))
    hold.set()
    chunks += stream
    assert text_of(chunks) == "Paying.\n\nIt is paid 🎉"
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.completion_tokens) == ("stop", 2)
    assert lab.bank.ran == [("pay", 5)]


@pytest.mark.parametrize(
    ("again", "whole"), [("One two three", "One two three"), ("Uno", f"One two{STARTED_AGAIN}Uno")]
)
def test_an_answer_that_starts_again_is_never_spliced(client, lab, again, whole):
    lab.model.will(Reply("One two", cut=True, gap=0.3), again)
    # Under load the client may join after the first try, or see only part of it.
    assert answer(client, "Count", stream=True) in (whole, whole.replace("One two\n", "One \n"), again)


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_waits_for_the_approval(client, lab, operator, stream):
    lab.policy()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(answer, client, PAY, stream)
        (item,) = eventually(lambda: inbox(operator))
        assert lab.bank.ran == []
        ok(decide(operator, item))
        assert waiting.result() == "paid 5"
    assert lab.bank.ran == [("pay", 5)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_run_left_parked_is_linked_to_and_goes_on(client, lab, operator, member, server, monkeypatch, stream):
    monkeypatch.setattr(limits, "PARKED_REQUEST_SECONDS", 0.05)
    lab.policy()
    text = answer(client, PAY, stream)
    run = Run.objects.get()
    assert "waiting for a person" in text
    assert text.endswith(server + run.get_absolute_url())
    assert member.browser.get(run.get_absolute_url()).status_code == 200
    ok(decide(operator, open_items(operator, run.id)[0]))
    assert settled(member, run.id)["output"] == "paid 5"


def test_very_many_images_are_refused(client, member, server):
    parts = [{"type": "image_url", "image_url": number} for number in range(50_000)]
    asked = {"model": "helper", "messages": [said("user", parts)]}
    assert "may hold 20 images" in member.api.post(f"{server}/v1/chat/completions", json=asked).text


def test_a_run_that_waits_for_an_account_says_so(client, lab, admin, monkeypatch):
    monkeypatch.setattr(limits, "PARKED_REQUEST_SECONDS", 0.05)
    with Orders().running() as orders:
        admin.create("toolsets/", **orders.toolset, credentials="per_user", user_secrets=["Authorization"])
    lab.agent("shop", tools=["orders__list_orders"])
    reply = ask(client, play(call("orders__list_orders")), model="shop").choices[0].message.content
    assert "waiting for you to connect your orders account" in reply


def test_waiting_holds_no_thread_and_a_dropped_connection_stops_no_run(client, lab, operator, member):
    lab.policy()
    streams = [ask(client, PAY, stream=True) for _ in range(VIEW_THREADS + 1)]
    eventually(lambda: len(inbox(operator)) == len(streams))
    for stream in streams:
        stream.close()
    item = inbox(operator)[0]
    ok(decide(operator, item))
    assert settled(member, item["run"])["output"] == "paid 5"


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_that_the_client_does_not_repeat(client, lab, stream):
    with pytest.raises(openai.APIError, match="The run failed"):
        answer(client, play(call("bank__pay", amount=5), {"status": 401, "text": "No."}), stream)
    assert lab.bank.ran == [("pay", 5)]


def test_a_cut_answer_finishes_for_length(client):
    assert ask(client, play({"text": "So", "finish": "length"})).choices[0].finish_reason == "length"


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"tools": [TOOL], "tool_choice": "required"}, 400, "tool_choice"),
        ({"tools": [TOOL], "tool_choice": TOOL}, 400, "tool_choice"),
        ({"max_tokens": 0}, 400, "max_tokens"),
        ({"messages": [said("user", [{"type": "image_url"}])]}, 400, "messages"),
        ({"messages": [said("user", [{"type": "input_audio"}])]}, 400, "messages.0.content"),
        ({"messages": [said("user", "Hi"), said("assistant", "Hello")]}, 400, "messages"),
        ({"messages": []}, 400, "messages"),
        ({"n": 2}, 400, "n"),
        ({"response_format": {"type": "json_schema"}}, 400, "response_format"),
        ({"messages": [said("user", "x" * (limits.MAX_MESSAGE_LENGTH + 1))]}, 413, None),
        ({"model": "nobody"}, 404, None),
        ({"extra_headers": {"Authorization": "Bearer wrong"}}, 401, None),
    ],
)
def test_a_refusal_has_openais_shape_and_starts_nothing(client, fields, status, param):
    with pytest.raises(openai.APIStatusError) as refusal:
        ask(client, "Hi", **fields)
    assert (refusal.value.status_code, refusal.value.param) == (status, param)
    assert set(refusal.value.body) == {"message", "type", "param", "code"}
    assert not Run.objects.exists()


@pytest.mark.parametrize("stream", [False, True])
def test_one_idempotency_key_gives_one_run_and_the_same_answer(client, lab, stream):
    client = client.with_options(default_headers={"Idempotency-Key": "refund-17"})
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: answer(client, PAY, stream), range(4)))

    assert [*answers, answer(client, PAY, stream)] == ["paid 5"] * 5
    assert (lab.bank.ran, Run.objects.count()) == ([("pay", 5)], 1)
    with pytest.raises(openai.ConflictError):
        answer(client, "Something else", stream)


def test_a_key_is_one_users_own(client, lab, operator):
    keyed = {"default_headers": {"Idempotency-Key": "1"}}

    ask(client.with_options(**keyed), PAY)
    ask(client.with_options(api_key=operator.token, **keyed), PAY)

    assert len(lab.bank.ran) == 2


def test_the_official_clients_own_retry_after_a_timeout_joins_the_first_run(client, lab):
    slow = play(call("bank__pay", amount=5), call("bank__hold", tag="slow"), "Done.")
    attempts = []

    def release_at_the_retry(request):
        attempts.append(request)
        if len(attempts) == 2:
            request.extensions["timeout"]["read"] = 60
            lab.bank.release.set()

    client._client.event_hooks["request"].append(release_at_the_retry)

    assert answer(client.with_options(timeout=1), slow, stream=False) == "Done."
    assert (len(attempts), lab.bank.ran, Run.objects.count()) == (2, [("pay", 5), ("hold", "slow")], 1)


def test_the_same_words_sent_anew_are_a_new_run(client, lab):
    assert ask(client, PAY).id != ask(client, PAY).id
    assert len(lab.bank.ran) == 2


def test_an_answer_names_its_run_and_status_in_headers(client):
    whole = ask(client.with_raw_response, "Hi")
    streamed = ask(client.with_raw_response, "Hi", stream=True)

    assert (whole.headers["X-Primer-Run"], whole.headers["X-Primer-Run-Status"]) == (whole.parse().id, "completed")
    assert {chunk.id for chunk in streamed.parse()} == {streamed.headers["X-Primer-Run"]}


def test_a_clients_tools_are_not_offered_and_its_past_calls_are_read(client, lab):
    def asked(*ids):
        calls = [
            {"id": id, "type": "function", "function": {"name": "weather", "arguments": '{"in": "Oslo"}'}} for id in ids
        ]
        return {"role": "assistant", "content": None, "tool_calls": calls}

    results = [said("tool", text) | {"tool_call_id": id} for id, text in (("b", "Rain"), ("a", "Sun"), ("lost", "Fog"))]
    messages = [said("user", "Weather?"), asked("a", "b", "c"), *results, said("user", "So?")]

    assert ask(client, "", messages=messages, tools=[TOOL], tool_choice="auto").choices[0].message.content == "ok"
    assert ask(client, "", messages=messages[:-1]).choices[0].message.content == "ok"

    request = lab.model.requests[0]
    assert "weather" not in [tool["function"]["name"] for tool in request["tools"]]
    given = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    assert given == ["Sun", "Rain", "Error: No result was given for this call.", "Fog"]


@pytest.mark.parametrize(
    ("of_agent", "asked", "sent"),
    [
        ({}, {"max_tokens": 50, "temperature": 0, "stop": "\n"}, (50, 0, ["\n"])),
        (
            {"max_output_tokens": 100, "temperature": 0.3},
            {"max_completion_tokens": 40, "temperature": 1},
            (40, 0.3, None),
        ),
        ({"max_output_tokens": 100}, {"max_tokens": 500, "stop": ["a", "b"]}, (100, None, ["a", "b"])),
        ({}, {"max_tokens": -1}, (None, None, None)),
    ],
)
def test_a_clients_settings_lower_the_cap_and_fill_what_the_agent_leaves_open(client, lab, of_agent, asked, sent):
    lab.agent("tuned", **of_agent)
    ask(client, "Hi", model="tuned", **asked)

    assert tuple(map(lab.model.requests[0].get, ("max_tokens", "temperature", "stop"))) == sent


@pytest.mark.parametrize("stream", [False, True])
def test_a_response_format_is_kept_to_and_a_miss_is_never_shown(client, lab, stream):
    lab.model.will("Paris, I think.", '```json\n{"city": "Paris"}\n```')
    wanted = {"type": "json_schema", "json_schema": {"name": "place", "schema": {"required": ["city"]}}}
    reply = ask(client, "Capital?", response_format=wanted, stream=stream)
    assert (text_of(reply) if stream else reply.choices[0].message.content) == '{"city": "Paris"}'


def test_json_that_never_comes_is_an_error(client, lab):
    with pytest.raises(openai.APIStatusError, match="not JSON"):
        ask(client, "Capital?", response_format={"type": "json_object"})
    assert len(lab.model.requests) == 3


def test_an_image_reaches_a_model_that_sees_and_no_address_is_fetched(client, lab, admin):
    def showing(url):
        return [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": url}}]

    red = f"data:image/png;base64,{base64.b64encode(picture()).decode()}"
    with pytest.raises(openai.BadRequestError, match="cannot see images"):
        ask(client, showing(red))
    ok(admin.api.patch("providers/lab/", json={"models": [{"name": "fake", "context_window": 9000, "vision": True}]}))
    ask(client, showing(red), reasoning_effort="low")
    (request,) = lab.model.requests
    assert (request["messages"][-1]["content"][0]["image_url"]["url"], request["reasoning_effort"]) == (red, "low")
    for url, words in [(f"{lab.model.url}/red.png", "fetches no address"), (red[:60], "not a whole PNG")]:
        with pytest.raises(openai.BadRequestError, match=words):
            ask(client, showing(url))
