import pytest

from agents.workspaces.models import Workspace
from tests.chats.test_attachments import attach, refusal, say, upload
from tests.console.pages import texts
from tests.support.documents import excel, pdf, slides, word
from tests.support.lab import call_statuses, ok, settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

TOOLS = ["workspace__read", "workspace__grep", "workspace__write"]
ORDERS = "order;customer;amount\n" + "".join(f"{number};Müller & Söhne {number};12,50\n" for number in range(1, 8001))


def asked(lab):
    return lab.model.requests[0]["messages"][-1]["content"]


def test_attachments_are_in_the_workspace_as_uploaded_and_go_with_the_chat(lab, member):
    chat = lab.chat(member, tools=TOOLS)
    chat.say("Hello")
    assert chat.read()["workspace"] is None
    first, second = "é;1".encode("cp1252"), "é;2".encode("utf-16")
    ids = [attach(chat, data, "a.csv") for data in (first, second, b"removed")]
    member.api.delete(f"attachments/{ids.pop()}/")
    say(chat, "Compare", *ids)

    workspace = Workspace.objects.get(pk=chat.read()["workspace"])
    stored = {path.name: path.read_bytes() for path in (workspace.folder() / "attachments").iterdir()}
    assert stored == {"a.csv": first, "a-2.csv": second}
    assert 'path="attachments/a-2.csv">\né;2' in lab.model.requests[-1]["messages"][-1]["content"]
    assert refusal(member.api.delete(f"workspaces/{workspace.id}/")) == (409, "in_use")
    assert member.api.delete(chat.path).status_code == 204
    assert (Workspace.objects.exists(), workspace.storage.exists()) == (False, False)


def test_removing_an_upload_spares_a_file_that_has_taken_its_path(lab, member):
    chat = lab.chat(member)
    unsent = attach(chat, b"first", "a.txt")
    path = f"workspaces/{chat.read()['workspace']}/files/attachments/a.txt"
    ok(member.api.put(path, content=b"edited"))
    assert member.api.delete(f"attachments/{unsent}/").status_code == 204
    assert member.api.get(path).content == b"edited"


def test_an_upload_names_the_file_that_is_in_the_way_of_its_folder(lab, member):
    chat = lab.chat(member, tools=TOOLS)
    chat.say(play(call("workspace__write", path="attachments", content="A list")))
    refused = upload(chat, b"words")
    assert refusal(refused) == (409, "folder_blocked") and "Delete it under Files" in refused.text
    assert member.api.delete(f"workspaces/{chat.read()['workspace']}/files/attachments").is_success
    assert upload(chat, b"words").status_code == 201


def test_small_documents_go_whole(lab, member):
    chat = lab.chat(member)
    files = [pdf("One", "Two"), word("Terms", "Three"), slides(Plan="Four"), excel(Costs=[["Five", 6]])]
    say(chat, "Read", *(attach(chat, data, "file") for data in files))
    assert all(words in asked(lab) for words in ("[Page 2]\nTwo", "Three", "Four", "| Five | 6 |"))
    assert chat.contents("notice") == []


def test_a_large_document_goes_as_its_start_and_the_tools_reach_the_rest(lab, member):
    chat = lab.chat(member, tools=TOOLS)
    lab.model.will(Reply(**call("workspace__grep", pattern="Söhne 8000")), "Found.")
    run = say(chat, "Find", attach(chat, ORDERS.encode("cp1252"), "orders.csv"), attach(chat, b"Short note"))
    assert "<outline>" in asked(lab) and "Short note" in asked(lab) and len(asked(lab)) < 10_000
    assert "use workspace__read or workspace__grep on attachments/orders.csv" in asked(lab)
    assert run["tool_calls"][0]["result"] == "attachments/orders.csv:8001:8000;Müller & Söhne 8000;12,50"
    assert chat.contents("notice") == []


def test_the_user_is_told_what_an_agent_without_the_tools_does_not_get(lab, member):
    chat = lab.chat(member)
    assert say(chat, "Sum", attach(chat, ORDERS.encode(), "orders.csv"))["status"] == "completed"
    (notice,) = chat.contents("notice")
    assert notice.startswith("orders.csv is too long") and f"of its {len(ORDERS):,} characters" in notice
    assert "You cannot see the rest" in asked(lab) and "Söhne 8000" not in asked(lab)


def test_a_subagents_files_are_under_the_answer_and_stay_text(lab, member, admin):
    lab.agent("writer", tools=TOOLS)
    chat = lab.chat(member, tools=["system__invoke_agent"])
    files = {"sums.csv": "who;sum\n<b>Ann</b>;3\n", "chart.svg": "<svg/>", "page.html": "<h1>Hi</h1>"}
    writes = Reply(calls=[("workspace__write", {"path": path, "content": text}) for path, text in files.items()])
    lab.model.will(
        Reply(**call("system__invoke_agent", agent_id="writer", prompt="Write")), writes, "Written.", "Here."
    )
    assert call_statuses(chat.say("Go")) == ["succeeded"]
    chat.say("Thanks")

    base, page = f"/workspaces/{chat.read()['workspace']}/", member.browser.get(f"/chats/{chat.id}/").text
    assert page.index("Here.") < page.index(f"{base}download/?path=page.html") < page.rindex("Thanks")
    assert page.count(f'<img src="{base}image/?path=chart.svg') == 1
    assert "<td>&lt;b&gt;Ann&lt;/b&gt;</td><td>3</td>" in member.browser.get(f"{base}table/?path=sums.csv").text
    headers = member.browser.get(f"{base}image/?path=chart.svg").headers
    assert "sandbox" in headers["Content-Security-Policy"] and headers["Content-Disposition"].startswith("attachment")
    assert member.browser.get(f"{base}image/?path=page.html").status_code == 404
    assert admin.browser.get(f"{base}image/?path=chart.svg").status_code == 404


@pytest.mark.sandbox
def test_a_reader_gets_no_file_that_another_versions_command_may_have_written(lab, member, operator):
    chat = lab.chat(member, tools=["workspace__exec"])
    commands = ["echo mine > own", "touch began; until [ -e other ]; do sleep 0.01; done"]
    run = chat.send(play(*(call("workspace__exec", command=each) for each in commands), "Done."))
    eventually(lambda: any((each.folder() / "began").exists() for each in Workspace.objects.all()))
    asked = play(call("workspace__exec", command="echo secret > other; sleep 60"))
    private = member.create(f"{chat.path}fork/", before=1, content=asked)
    settled(member, run)
    ok(member.api.post(f"runs/{private['run']['id']}/cancel/"))

    ok(member.api.patch(chat.path, json={"shared_with": {"users": ["operator"]}}))
    assert texts(operator.browser.get(f"/{chat.path}"), ".made .truncate") == ["own"]
    downloads = [operator.browser.get(f"/{chat.path}made-file/?path={name}") for name in ("own", "other")]
    assert [each.status_code for each in downloads] == [200, 404]


@pytest.mark.parametrize("has_workspace", [False, True])
def test_a_graph_cannot_be_invoked_from_a_chat(lab, member, has_workspace):
    chat = lab.chat(member, tools=["workspace_ext__invoke_graph"])
    if has_workspace:
        attach(chat, b"words")
    run = chat.say(play(call("workspace_ext__invoke_graph", graph_id="flow", input=1), "No."))
    assert "only in a workspace session" in ok(member.api.get(f"runs/{run['id']}/"))["tool_calls"][0]["result"]
