"""The official MCP client, against agents and graphs."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agents.runs import limits
from agents.runs.models import Run
from tests.support.lab import decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.waiting import eventually

PAY = {"prompt": play(call("bank__pay", amount=5), {"echo": True})}


def over_mcp(person, request, mode="auto"):
    async def talk():
        headers = {"Authorization": f"Bearer {person.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, verify=False, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{person.server}/mcp", http_client=http), mode=mode) as client,
        ):
            return await request(client)

    # Playwright keeps a loop on the main thread.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, talk()).result()


def use(person, name, arguments, mode="auto"):
    result = over_mcp(person, lambda client: client.call_tool(name, arguments), mode)
    return result.content[0].text, result.is_error


def add_graph(operator, graph_id, **fields):
    node = {"id": "pay", "kind": "tool", "tool": "bank__pay", "arguments": {"amount": "{{ input.amount }}"}}
    operator.create("graphs/", id=graph_id, start="pay", nodes=[node], output="{{ nodes.pay.output }}", **fields)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_agents_and_graphs_are_tools_for_the_roles_that_may_run_them(lab, operator, member, mode):
    lab.agent(description="Pays bills.")
    lab.agent("payroll", min_role="operator")
    add_graph(operator, "payout")
    add_graph(operator, "bonus", min_role="operator")
    tools = over_mcp(member, lambda client: client.list_tools(), mode).tools
    assert {tool.name: tool.input_schema["required"] for tool in tools} == {"helper": ["prompt"], "payout": ["input"]}
    assert tools[0].description == "Pays bills."
    assert use(member, "helper", PAY, mode) == ("paid 5", False)
    assert use(member, "payout", {"input": {"amount": 7}}, mode) == ("paid 7", False)
    assert use(member, "payroll", PAY, mode)[1] and use(member, "bonus", {"input": {"amount": 9}}, mode)[1]
    assert lab.bank.ran == [("pay", 5), ("pay", 7)]
    assert ok(member.api.get("chats/"))["results"] == []


def test_the_argument_chooses_between_an_agent_and_a_graph_of_one_id(lab, operator):
    lab.agent()
    add_graph(operator, "helper")
    assert use(operator, "helper", {"prompt": "Hi"}) == ("ok", False)
    assert use(operator, "helper", {"input": {"amount": 7}}) == ("paid 7", False)


def test_a_call_waits_for_the_approval(lab, operator, member):
    lab.agent()
    lab.policy()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(use, member, "helper", PAY)
        (item,) = eventually(lambda: ok(operator.api.get("inbox/"))["results"])
        assert lab.bank.ran == []
        ok(decide(operator, item))
        assert waiting.result() == ("paid 5", False)


def test_a_run_left_parked_is_linked_to_and_goes_on(lab, operator, member, server, monkeypatch):
    monkeypatch.setattr(limits, "PARKED_REQUEST_SECONDS", 0.05)
    lab.agent()
    lab.policy()
    text, is_error = use(member, "helper", PAY)
    run = Run.objects.get()
    assert "waiting for a person" in text and text.endswith(server + run.get_absolute_url()) and not is_error
    ok(decide(operator, open_items(operator, run.id)[0]))
    assert settled(member, run.id)["output"] == "paid 5"


def test_a_client_that_leaves_stops_no_run(lab, member):
    async def leave_midway(client):
        calling = asyncio.create_task(client.call_tool("helper", {"prompt": play(call("bank__hold", tag="a"))}))
        await asyncio.to_thread(eventually, lambda: lab.bank.ran)
        calling.cancel()

    lab.agent()
    over_mcp(member, leave_midway)
    lab.bank.release.set()
    assert settled(member, Run.objects.get().id)["status"] == "completed"


def test_bad_arguments_and_failed_runs_are_error_results(lab, member):
    lab.agent()
    for arguments, cause in [({}, "prompt"), ({"prompt": 4}, "string"), ({"prompt": " "}, "blank")]:
        text, is_error = use(member, "helper", arguments)
        assert is_error and cause in text
    assert not Run.objects.exists()
    text, is_error = use(member, "helper", {"prompt": play({"status": 401, "text": "No."})})
    assert is_error and "The run failed" in text


def test_it_needs_a_token(nobody, member):
    assert nobody.post("/mcp", json={}).status_code == 401
    assert nobody.post("/mcp", json={}, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert member.browser.post("/mcp", json={}).status_code == 401


def test_a_request_from_another_origin_is_refused(nobody, member, server, settings):
    def status(origin, **more):
        headers = {"Authorization": f"Bearer {member.token}", "Accept": "application/json, text/event-stream"}
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return nobody.post("/mcp", json=ping, headers=headers | {"Origin": origin, **more}).status_code

    assert status(server) == status("http://localhost:8000", Host="localhost:8000") == 200
    assert {status(origin) for origin in ("https://other.example", "http://127.0.0.1:1", "null", "http://[")} == {403}
    assert status("https://primer.example", Host="primer.example") == 403
    settings.PRIMER_PUBLIC_URL = "https://primer.example"
    assert status("https://primer.example") == status("https://primer.example", Host="primer.example") == 200
