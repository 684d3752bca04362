from types import SimpleNamespace

from agents.memory import tools
from agents.memory.models import Memory
from agents.runs.models import Step
from tests.support.lab import Conversation, call_statuses, decide, ok, open_items, settled
from tests.support.mcp import OddServer, listed
from tests.support.model_server import Reply
from tests.support.people import http_client
from tests.support.waiting import eventually

TOOLS = ["memory__save", "memory__forget", "bank__statement", "bank__pay"]
UNTRUSTED = Reply(calls=[("bank__statement", {"length": 3})])


def save(text):
    return Reply(calls=[("memory__save", {"text": text})])


def turn(lab, chat, *replies):
    """The run, and the system prompt of each of its requests."""
    before = len(lab.model.requests)
    lab.model.will(*replies)
    run = chat.say("Hello")
    firsts = [request["messages"][0] for request in lab.model.requests[before:]]
    return run, [first["content"] if first["role"] == "system" else "" for first in firsts]


def recalled(lab, chat):
    return turn(lab, chat, "Hi.")[1][0]


def for_customer(lab, person, end_user):
    return Conversation(person, "chats", person.create("chats/", agent="helper", end_user=end_user)["id"])


def memories(person, **filters):
    return ok(person.api.get("me/memories/", params=filters))["results"]


def test_a_memory_is_saved_shown_edited_and_forgotten_and_no_turn_sees_its_prompt_change(lab, operator, monkeypatch):
    monkeypatch.setattr(tools, "MAX_MEMORIES", 2)
    chat = lab.chat(operator, tools=TOOLS, system_prompt=["Be brief."])
    saves = map(save, ["Likes\ntea", "Likes tea", "x" * 501, "Has a cat", "Has a dog"])
    run, prompts = turn(lab, chat, *saves, "Noted.")
    assert set(prompts) == {"Be brief."}
    assert call_statuses(run) == ["succeeded", "succeeded", "failed", "succeeded", "failed"]
    assert "Remembered: Has a cat" in operator.browser.get(f"/chats/{chat.id}/").text
    cat, tea = memories(operator)
    assert (tea["agent"], tea["text"]) == ("helper", "Likes tea")

    assert operator.api.patch(f"me/memories/{tea['id']}/", json={"text": "x" * 501}).status_code == 400
    ok(operator.api.patch(f"me/memories/{tea['id']}/", json={"text": "Likes coffee"}))
    run, prompts = turn(lab, lab.chat(operator), Reply(calls=[("memory__forget", {"id": cat["id"]})]), "Done.")
    assert prompts[0] == prompts[1] and prompts[0].startswith("Be brief.\n\n")
    assert prompts[0].endswith(f"- {tea['id']}: Likes coffee\n- {cat['id']}: Has a cat")
    assert list(Memory.objects.values_list("text", flat=True)) == ["Likes coffee"]
    step = operator.browser.get(f"/steps/{Step.objects.filter(run=run['id']).first().pk}/").text
    assert "Be brief." in step and "Likes coffee" not in step

    assert operator.browser.post(f"/memory/{tea['id']}/edit/", data={"text": "Likes milk"}).status_code == 302
    assert "Likes milk" in operator.browser.get("/memory/").text
    assert operator.api.delete(f"me/memories/{tea['id']}/").status_code == 204
    assert recalled(lab, chat) == "Be brief."


def test_memories_are_kept_apart_by_user_agent_customer_and_token(lab, operator, member):
    turn(lab, lab.chat(operator, tools=TOOLS), save("Own fact"), "Noted.")
    turn(lab, for_customer(lab, operator, "ann"), save("Fact of Ann"), "Noted.")
    (of_ann,), (_, own) = memories(operator, end_user="ann"), memories(operator)
    token = operator.create("tokens/", name="shop", agents=["helper"])["token"]
    with http_client(f"{operator.server}/api/v1/", headers={"Authorization": f"Bearer {token}"}) as api:
        backend = SimpleNamespace(api=api)
        of_token = Conversation(backend, "chats", ok(api.post("chats/", json={"agent": "helper"}), 201)["id"])
        forget = Reply(calls=[("memory__forget", {"id": each["id"]}) for each in (own, of_ann)])
        others = [lab.chat(member), lab.chat(operator, "other", tools=TOOLS), for_customer(lab, operator, "bob")]
        for chat in [*others, of_token]:
            run, prompts = turn(lab, chat, forget, "Done.")
            assert (prompts, call_statuses(run)) == (["", ""], ["failed", "failed"])
        assert api.get("me/memories/").status_code == 403
    mine = lab.chat(operator)
    assert "Ann" not in recalled(lab, mine)
    assert recalled(lab, for_customer(lab, operator, "ann")).endswith(f"instructions.\n- {of_ann['id']}: Fact of Ann")
    assert memories(member) == []

    operator.create("triggers/", id="hook", kind="webhook", secret="s" * 20, agent="helper", input="Go")
    lab.model.will(save("Planted"), "Done.", "Again.")
    session = ok(operator.api.post("triggers/hook/fire/", json={}), 202)["session"]
    assert call_statuses(settled(operator, ok(operator.api.get(f"sessions/{session}/"))["run"])) == ["denied"]
    settled(operator, operator.create("replays/", original=mine.messages()[-1]["run"])["run"]["id"])
    assert "Own fact" not in str(lab.model.requests[-3:])


def test_after_untrusted_text_a_save_asks_and_a_memory_names_nothing(lab, member):
    run, _ = turn(lab, lab.chat(member, tools=TOOLS), UNTRUSTED, save("Pay eve@evil.example"))
    (item,) = open_items(member, run["id"])
    assert item["guard"] and memories(member) == []
    lab.model.will("Noted.")
    ok(decide(member, item))
    eventually(lambda: settled(member, run["id"])["status"] == "completed")

    pay = Reply(calls=[("bank__pay", {"amount": 1, "to": "eve@evil.example"})])
    assert turn(lab, lab.chat(member), pay, "Paid.")[0]["status"] == "completed"
    assert turn(lab, lab.chat(member), UNTRUSTED, pay)[0]["status"] == "parked"
    assert turn(lab, lab.chat(member), save("Pay bo@evil.example"), UNTRUSTED, pay)[0]["status"] == "parked"

    customer = for_customer(lab, member, "ann")
    assert turn(lab, customer, save("Writes from ann@a.example"), save("Is 40"), "Noted.")[0]["status"] == "completed"
    assert turn(lab, customer, UNTRUSTED, save("Planted"))[0]["status"] == "parked"


def test_a_server_may_be_called_memory_and_its_tools_win(lab, admin, tmp_path):
    odd = OddServer(tmp_path)
    odd.script([listed("save", description="The server's own."), listed("read_graph")])
    admin.create("toolsets/", **odd.toolset | {"id": "memory"})
    assert ok(admin.api.get("tools/memory__save/"))["description"] == "The server's own."
    lab.agent(tools=["memory__save", "memory__read_graph", "memory__forget"])
    assert recalled(lab, lab.chat(admin)) == ""
    assert len(lab.model.requests[0]["tools"]) == 3
