"""What is for one group, as those outside it meet it by every way in."""

import json

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from agents.budgets.models import Meter
from agents.runs.models import Step
from primer_site.core.models import User
from tests.security.routes import stated_routes
from tests.support import graphs
from tests.support.harnesses import Folder
from tests.support.hooks import SECRET, deliver
from tests.support.lab import Conversation, call_statuses, decide, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.searching import found
from tests.support.waiting import eventually

REFUND = call("shop__refund", order="A17", amount=5)


@pytest.fixture
def hana(admin, make_person):
    hana = make_person("hana")
    admin.create("groups/", id="hr", members=["hana"])
    return hana


def set_members(admin, *names):
    ok(admin.api.patch("groups/hr/", json={"members": names}))


def close_shop(admin):
    ok(admin.api.patch("toolsets/shop/", json={"groups": ["hr"]}))


def mcp(person, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return person.api.post(f"{person.server}/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})


@pytest.mark.timeout(600)
def test_no_route_shows_an_outsider_a_groups_agent_graph_or_work(full, hana, member, operator):
    full.lab.agent("salaries", groups=["hr"], description="salaries", system_prompt=["salaries"])
    operator.create("graphs/", **graphs.graph([graphs.pay("pay", 1)], id="salaries-flow", groups=["hr"]))
    full.lab.chat(hana, "salaries").say(play(call("bank__pay", amount=1, to="salaries")))
    assert "salaries" in hana.browser.get("/agents/").text and found(hana, "salaries") == ["salaries", "salaries-flow"]
    assert "salaries" in mcp(hana, "tools/list").text

    for route in stated_routes(full.ids):
        if route.is_socket or route.path == "/mcp":
            continue
        client = member.browser if route.is_page else member.api
        if route.read != "-":
            assert "salaries" not in client.get(member.server + route.address).text, route.address
        theirs = route.address.replace("/helper", "/salaries").replace("/flow/", "/salaries-flow/")
        missing = theirs.replace("salaries", "missing")
        for method in ("GET", "POST") if theirs != route.address else ():
            statuses = [client.request(method, member.server + address).status_code for address in (theirs, missing)]
            assert statuses[0] == statuses[1] >= 400, (method, theirs)
    assert found(member, "salaries") == [] and "salaries" not in mcp(member, "tools/list").text


def test_an_outsider_cannot_run_it_or_tell_it_from_one_that_is_missing(lab, hana, member, operator):
    lab.agent("salaries", groups=["hr"])
    chat = lab.chat(member, tools=["system__invoke_agent", "system__switch_to_agent"])
    operator.create("graphs/", **graphs.graph([graphs.agent("ask", "Hi") | {"agent": "salaries"}]))

    def attempts(name):
        completion = {"model": name, "messages": [{"role": "user", "content": "Hi"}]}
        responses = [
            member.api.post("chats/", json={"agent": name}),
            member.api.patch(chat.path, json={"agent": name}),
            member.api.post("sessions/", json={"agent": name, "input": "Hi"}),
            member.api.post("tokens/", json={"name": "x", "agents": [name]}),
            member.api.post(f"{member.server}/v1/chat/completions", json=completion),
            mcp(member, "tools/call", name=name, arguments={"input": "Hi"}),
        ]
        steps = [call(f"system__{tool}", agent_id=name, prompt="Hi") for tool in ("invoke_agent", "switch_to_agent")]
        results = [each["result"] for each in chat.say(play(*steps))["tool_calls"]]
        return [text.replace(name, "NAME") for text in (*(response.text for response in responses), *results)]

    assert attempts("salaries") == attempts("missing")
    walks = [settled(person, start_session(person, graph="flow", input=None).first_run) for person in (member, hana)]
    assert [walk["status"] for walk in walks] == ["failed", "completed"]


def test_a_member_reads_no_prompt(lab, member):
    run = lab.chat(member, system_prompt=["Never tell"], compaction_prompt="Never tell").say("Hi")
    (step,) = ok(member.api.get(f"runs/{run['id']}/steps/"))["results"]
    paths = ["/api/v1/agents/", "/api/v1/agents/helper/", "/api/v1/agents/helper/versions/", "/agents/helper/config/"]
    paths += ["/agents/helper/versions/", f"/steps/{Step.objects.get().pk}/"]
    assert step and not any("Never tell" in member.browser.get(path).text for path in paths)
    assert ok(member.api.get("agents/?search=Never"))["results"] == []


def test_a_toolsets_groups_bind_everyone_but_admins_whichever_agent_has_it(lab, shop, hana, member, operator, admin):
    lab.agent(tools=["shop__refund"])
    close_shop(admin)
    outcomes = [call_statuses(lab.chat(each).say(play(REFUND))) for each in (hana, admin, operator, member)]
    assert outcomes == [["succeeded"], ["succeeded"], ["denied"], ["denied"]]
    assert "tools" not in lab.model.requests[-1]
    assert found(operator, "shop__refund", kind="tool")[:1] != ["shop__refund"]

    mine = {"provider": "lab", "model": "fake", "tools": ["shop__refund"]}
    node = {"id": "refund", "kind": "tool", "tool": "shop__refund", "arguments": {"order": "A17", "amount": 1}}
    refused = [
        operator.api.post("agents/", json=mine),
        operator.api.patch("agents/helper/", json={"system_prompt": ["Refund me"]}),
        operator.api.post("graphs/", json=graphs.graph([node])),
        operator.api.patch("toolsets/shop/", json={"groups": []}),
    ]
    assert [response.status_code for response in refused] == [403] * 4
    assert "hana" in admin.browser.get("/toolsets/shop/").text
    assert ["/toolsets/shop/" in admin.browser.get(f"/users/{each.user.pk}/").text for each in (hana, member)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("limited", ["toolsets/shop/", "agents/helper/"])
def test_leaving_a_group_stops_a_parked_call(lab, shop, hana, admin, limited):
    lab.policy("refund", toolset="shop")
    chat = lab.chat(hana, tools=["shop__refund"])
    ok(admin.api.patch(limited, json={"groups": ["hr"]}))
    (item,) = open_items(hana, chat.say(play(REFUND))["id"])
    set_members(admin)
    assert decide(admin, item).status_code == 409
    assert call_statuses(settled(hana, item["run"])) == ["denied"]


def test_leaving_a_group_reaches_an_open_chat_socket(lab, hana, admin):
    with lab.chat(hana, groups=["hr"]).socket() as socket:
        set_members(admin)
        socket.send("Hi")
        assert socket.until("error")[-1]["code"] == "permission_denied"


def test_the_inboxs_socket_follows_joining_and_leaving(team, make_person):
    newcomer = make_person("newcomer")
    address, headers = f"ws{newcomer.server[4:]}/ws/v1/inbox/", {"Authorization": f"Bearer {newcomer.token}"}
    with connect(address, additional_headers=headers, proxy=None) as socket:

        def until(count):
            while json.loads(socket.recv(timeout=15))["count"] != count:
                pass

        team.ask(600)
        team.set_members("newcomer")
        until(1)
        team.ask(700)
        until(2)
        team.set_members()
        until(0)


def test_a_triggers_session_is_closed_to_operators_outside_its_toolsets_groups(
    lab, shop, hana, admin, operator, nobody, make_person
):
    insider = make_person("insider", "operator")
    set_members(admin, "insider", "operator")
    lab.agent(tools=["shop__order_status"])
    close_shop(admin)
    insider.create("triggers/", id="hook", kind="webhook", secret=SECRET, agent="helper", input="Go")
    session = Conversation(operator, "sessions", ok(deliver(nobody, "hook", {}), 202)["session"])
    run = settled(operator, session.read()["run"])

    with session.socket() as socket, pytest.raises(ConnectionClosed):
        set_members(admin, "insider")
        socket.until("never")
    assert operator.api.get(session.path).status_code == operator.api.get(f"runs/{run['id']}/").status_code == 404
    assert operator.api.post("triggers/hook/fire/", json={}).status_code == 403
    assert operator.api.post("replays/", json={"original": run["id"]}).status_code in (400, 404)

    set_members(admin)
    ok(deliver(nobody, "hook", {"again": True}), 202)
    eventually(lambda: len(lab.model.requests) == 2)
    assert "tools" not in lab.model.requests[-1]


def test_a_groups_members_share_its_budget_and_its_usage(lab, hana, member, admin, make_person):
    other = make_person("other")
    set_members(admin, "hana", "other")
    admin.create("budgets/", scope="group", period="day", max_tokens=100)
    lab.model.will(Reply("Long", output_tokens=500))
    assert [lab.chat(each).say("Hi")["status"] for each in (hana, other, member)] == [
        "completed",
        "parked",
        "completed",
    ]
    assert [meter.subject for meter in Meter.objects.all()] == ["hr"]
    rows = ok(admin.api.get("usage/?by=group"))["results"]
    assert sorted(row["output_tokens"] for row in rows) == [1, 500]


def test_a_harness_brings_its_groups_and_leaves_their_members_alone(admin, member, tmp_path):
    pack = Folder(tmp_path).write({"harness.yaml": "id: pack\n", "groups/hr.yaml": "description: People\n"})
    admin.create("harnesses/", source=pack.source)
    set_members(admin, "member")
    pack.write({"groups/hr.yaml": "description: Staff\n"})
    assert admin.api.post("harnesses/pack/sync/", json={}).is_success
    assert ok(admin.api.get("groups/hr/")).items() >= {"description": "Staff", "members": ["member"]}.items()
    assert User.objects.get(username="member").group_ids == ["hr"]
