"""A chat or a session that its owner lets others read."""

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from agents.runs.models import Run, Step
from primer_site.core.models import AuditEntry
from tests.console.pages import parse, texts
from tests.support.agents import values_in
from tests.support.knowledge import TOOLS, Shelf
from tests.support.lab import Conversation, call_statuses, ok, open_items, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.rest import KEYS, Orders


def share(conversation, **readers):
    return conversation.person.api.patch(conversation.path, json={"shared_with": readers})


def ids(person, path):
    return [row["id"] for row in ok(person.api.get(path))["results"]]


def test_a_reader_sees_the_conversation_and_changes_nothing(lab, member, operator):
    lab.agent("clerk")
    tools = ["system__invoke_agent", "system__ask_user", "workspace__write"]
    chat = lab.chat(member, tools=tools, system_prompt=["Be exact."])
    sent, unsent = (ok(member.api.post(f"{chat.path}attachments/", files={"file": ("a.txt", b"a")}), 201) for _ in "12")
    delegate = call("system__invoke_agent", agent_id="clerk", prompt="Count")
    write = call("workspace__write", path="out.txt", content="made")
    lab.model.will(Reply(**delegate), "Three", Reply(**write), "Done")
    done = settled(member, chat.send("Go", attachments=[sent["id"]]))
    assert ok(share(chat, users=["operator"]))["shared_with"] == {"users": ["operator"], "groups": []}
    parked = chat.say(play(delegate, call("system__ask_user", question="Sure?")))
    (question,), workspace = open_items(member, parked["id"]), chat.read()["workspace"]

    read = Conversation(operator, "chats", chat.id)
    assert read.messages() == chat.messages() and read.read()["shared_with"] is None
    assert ids(operator, "chats/?shared=true") == ids(operator, "chats/?search=done") == [chat.id]
    assert ids(operator, "chats/?shared=false") == ids(operator, "inbox/") == []
    page = operator.browser.get(f"/{chat.path}")
    assert not parse(page).select(".composer, .thumbs, .item-card, #chat-agent")
    assert operator.browser.get(parse(page).select_one(".made a")["href"]).text == "made"
    below = [f"/transcripts/{run.transcript_id}/" for run in Run.objects.filter(agent_name="clerk")]
    assert [operator.browser.get(path).status_code for path in (*below, sent["url"])] == [200] * 3
    step = operator.browser.get(f"/steps/{Step.objects.filter(run=done['id']).first().pk}/")
    assert step.status_code == 200 and "Be exact." not in step.text
    hidden = [unsent["url"], f"/api/v1/workspaces/{workspace}/", f"/{chat.path}made-file/?path=attachments/a-2.txt"]
    assert member.api.put(f"workspaces/{workspace}/files/out.txt", content=b"Not shared").is_success
    hidden.append(parse(page).select_one(".made a")["href"])
    assert [operator.browser.get(path).status_code for path in hidden] == [404] * 4

    writes = {
        **{f"{chat.path}{path}/": {"content": "x"} for path in ("messages", "fork", "compact")},
        **{f"runs/{parked['id']}/cancel/": {}, "replays/": {"original": done["id"]}, "checks/": {"run": done["id"]}},
    }
    refused = [operator.api.post(path, json=body) for path, body in writes.items()]
    refused += [share(read), operator.api.delete(chat.path), operator.browser.delete(sent["url"])]
    refused += [operator.api.put(f"{chat.path}messages/2/feedback/", json={"rating": "up"})]
    pages = ("rename", "delete", "agent", "compact", "share", "flags", "messages/1/edit", "messages/2/thumb")
    refused += [operator.browser.post(f"/{chat.path}{path}/", data={"title": "x"}) for path in pages]
    assert {response.status_code for response in refused} == {403}
    assert operator.api.post(f"inbox/{question['id']}/answer/", json={"answer": "Yes"}).status_code == 404

    with read.socket() as socket:
        socket.send("Yes")
        assert socket.until("error")[-1]["code"] == "permission_denied"
        ok(share(chat))
        with pytest.raises(ConnectionClosed):
            socket.until("never")
    with pytest.raises(InvalidStatus), read.socket():
        pass
    gone = [f"/{chat.path}", f"/runs/{done['id']}/", sent["url"], *below]
    assert {operator.browser.get(path).status_code for path in gone} == {404}
    assert ids(operator, "chats/?search=done") == [] and AuditEntry.objects.filter(action="share").count() == 2


def test_a_group_reads_a_session_and_the_dialog_names_what_it_could_not_have_got(lab, member, admin, make_person):
    reader = make_person("reader")
    admin.create("groups/", id="legal", members=["member"])
    admin.create("groups/", id="sales", members=["reader"])
    Shelf(admin, groups=["legal"]).put({"rules.md": "Parking is free"})
    lab.agent(tools=TOOLS, collections=["handbook"], name="Lexicon")
    asked = play(call("knowledge__search", query="parking"), "Free [1]")
    session = start_session(member, agent="helper", input=asked, shared_with={"groups": ["sales"]})
    settled(member, session.first_run)
    assert "handbook: only for legal" in texts(member.browser.get(f"/{session.path}share/"), "[data-restricted] p")

    read, (cited,) = Conversation(reader, "sessions", session.id), session.messages()[-1]["citations"]
    assert read.messages()[-1]["citations"] == [] and reader.browser.get(cited["url"]).status_code == 404
    assert ids(reader, "sessions/") == ids(reader, "sessions/?search=parking") == [session.id]
    assert session.id in reader.browser.get("/sessions/?shared=with-me").text
    page = reader.browser.get(f"/{session.path}")
    assert "shared this with you" in page.text and texts(page, "h1")[0].startswith("Lexicon")
    assert ids(reader, "sessions/?search=lexicon") == [session.id]
    assert (share(read).status_code, reader.api.delete(session.path).status_code) == (403, 403)

    assert [share(session, **{name: ["none"]}).status_code for name in ("users", "groups", "other")] == [400] * 3
    token = reader.create("tokens/", name="backend", agents=["helper"])["token"]
    limited = {"headers": {"Authorization": f"Bearer {token}"}}
    assert reader.api.get(session.path, **limited).status_code == 404
    new = {"agent": "helper", "shared_with": {"users": ["admin"]}}
    assert reader.api.post("chats/", json=new, **limited).status_code == 403

    assert admin.api.delete("groups/sales/").status_code == 204
    admin.create("groups/", id="sales", members=["reader"])
    assert ids(reader, "sessions/") == []
    member.browser.post(f"/{session.path}share/", data={"added": "reader, admin", "groups": "legal"})
    assert session.read()["shared_with"] == {"users": ["admin", "reader"], "groups": ["legal"]}

    stale = values_in(parse(member.browser.get(f"/{session.path}share/")).select_one("form.form-panel"))
    ok(share(session, users=["admin"]))
    assert member.browser.post(f"/{session.path}share/", data=stale | {"added": "member"}).is_redirect
    assert session.read()["shared_with"] == {"users": ["admin", "member"], "groups": []}


def test_the_dialog_names_a_toolset_that_used_the_owners_account(lab, admin, member):
    with Orders().running() as orders:
        admin.create("toolsets/", **orders.toolset, credentials="per_user", user_secrets=["Authorization"])
        ok(member.api.put("me/connections/orders/", json={"headers": {"Authorization": KEYS["ada"]}}))
        chat = lab.chat(member, tools=["orders__list_orders"])
        assert texts(member.browser.get(f"/{chat.path}share/"), "[data-restricted] p") == []
        assert call_statuses(chat.say(play(call("orders__list_orders")))) == ["succeeded"]
    assert "orders: reached with your own account" in texts(member.browser.get(f"/{chat.path}share/"), "p")
