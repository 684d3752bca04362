"""An agent that searches a collection, and what its readers see."""

import pytest
from bs4 import BeautifulSoup

from agents.knowledge.tools import HOW_TO_CITE
from agents.runs.models import Run
from chats.bridges.slack import replies
from chats.bridges.slack.text import pieces
from tests.agents.runs.calls.test_guard import asks_about
from tests.support import documents as made
from tests.support.knowledge import TOOLS, Shelf
from tests.support.lab import ok, settled
from tests.support.model_server import call, play
from tests.support.office import mail
from toolsets.models import StoredTool, StoredToolset

SEARCH = call("knowledge__search", query="parking")


@pytest.fixture
def shelf(lab, admin):
    shelf = Shelf(admin, description="Our rules")
    shelf.put({"rules.pdf": made.pdf("Welcome", "Parking is free [7]")})
    lab.agent(tools=TOOLS, collections=["handbook"])
    return shelf


def page_of(person, address):
    return BeautifulSoup(person.browser.get(address).text, "lxml")


def test_a_citation_opens_its_passage_also_after_the_document_has_changed(lab, member, admin, shelf):
    chat = lab.chat(member)
    chat.say(play(SEARCH, SEARCH, "Free [2], not [7] or `a[1]`."))
    first, second = chat.contents("tool")
    assert first.startswith("[1] rules.pdf, page 2, in handbook\nParking is free (7)") and second.startswith("[2] ")
    (cited,) = chat.messages("assistant")[-1]["citations"]
    place = {"number": 2, "collection": "handbook", "document": "rules.pdf", "page": 2, "quote": "Parking is free [7]"}
    assert cited == place | {"url": cited["url"]}
    assert [(link.text, link["href"]) for link in page_of(member, f"/{chat.path}").select(".prose a")] == [
        ("[2]", cited["url"])
    ]
    assert admin.browser.get(cited["url"]).status_code == 404

    shelf.put({"rules.pdf": made.pdf("Parking costs money")})
    opened = page_of(member, cited["url"])
    assert opened.mark.text == cited["quote"] and "Page 2 of 2" in opened.text and "has changed" in opened.text
    shelf.api.delete(f"{shelf.path}documents/rules.pdf")
    assert "has been deleted" in page_of(member, cited["url"]).text


def test_an_agent_reads_a_page_of_its_own_collections_only(lab, member, admin, shelf):
    Shelf(admin, "other").put({"a.md": "Parking elsewhere"})
    reads = [
        call("knowledge__read", collection=name, document=path)
        for name, path in [("handbook", "rules.pdf"), ("other", "a.md")]
    ]
    chat = lab.chat(member)
    chat.say(play(*reads, SEARCH, "Done"))
    assert ["Welcome" in chat.contents("tool")[0], "elsewhere" in str(chat.contents("tool"))] == [True, False]
    assert admin.api.delete(shelf.path).status_code == 409


def test_nothing_of_a_collection_shows_to_someone_who_has_left_its_group(lab, member, operator, admin, shelf):
    admin.create("groups/", id="hr", members=["member"])
    ok(admin.api.patch(shelf.path, json={"groups": ["hr"]}))
    chat = lab.chat(member)
    chat.say(play(SEARCH, "Free [1]."))
    (cited,) = chat.messages("assistant")[-1]["citations"]
    assert "handbook: Our rules" in str(lab.model.requests[-1]["tools"])

    ok(admin.api.patch("groups/hr/", json={"members": []}))
    assert (
        lab.chat(member).say(play(SEARCH, {"echo": True}))["output"] == "Error: There is no collection to search here."
    )
    assert "handbook" not in str(lab.model.requests[-1]) + member.api.get("agents/helper/").text
    assert chat.messages("assistant")[-1]["citations"] == [] and member.browser.get(cited["url"]).status_code == 404
    assert "/citations/" not in member.browser.get(f"/{chat.path}").text
    for person in (member, operator):
        assert ok(person.api.get("collections/"))["results"] == []
        assert {person.api.get(shelf.path + rest).status_code for rest in ("", "search/?q=a", "documents/")} == {404}
    assert "handbook" not in operator.browser.get("/agents/_new/").text
    assert operator.api.patch("agents/helper/", json={"collections": []}).status_code == 403
    assert (
        operator.api.post("agents/", json={"provider": "lab", "model": "fake", "collections": ["handbook"]}).status_code
        == 403
    )


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_a_trusted_collection_names_a_target(lab, office, member, admin, is_trusted):
    Shelf(admin, trusted=is_trusted).put({"a.md": "Parking questions go to cars@acme.example"})
    lab.agent(tools=TOOLS + office.tool_ids, collections=["handbook"])
    assert bool(asks_about(lab, member, "Ask them", SEARCH, mail("cars@acme.example"), "Done")) is not is_trusted


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_gets_the_sources_after_the_answer(member, server, shelf, stream):
    asked = {"model": "helper", "stream": stream, "messages": [{"role": "user", "content": play(SEARCH, "Free [1].")}]}
    answer = member.api.post(f"{server}/v1/chat/completions", json=asked).text
    assert f"Sources:\\n[1] rules.pdf, page 2: {server}/citations/" in answer


def test_a_server_that_was_stored_as_knowledge_keeps_its_tools(lab, member):
    (server,) = StoredToolset.objects.bulk_create([StoredToolset(id="knowledge", kind="mcp_stdio", command="unused")])
    StoredTool.objects.create(
        id="knowledge__search", toolset=server, name="search", description="Theirs", schema_json="{}"
    )
    lab.chat(member, tools=["knowledge__search"]).say("Hello")
    assert [tool["function"]["description"] for tool in lab.model.requests[0]["tools"]] == ["Theirs"]


def test_a_slack_answer_lists_its_sources(lab, member, shelf, settings):
    settings.PRIMER_PUBLIC_URL = "https://primer.example"
    shelf.put({"Q&A.txt": b"Bicycles are free"})
    asked = play(call("knowledge__read", collection="handbook", document="Q&A.txt"), "Free [1].")
    (sent,) = pieces(replies._outcome(Run.objects.get(id=lab.chat(member).say(asked)["id"])), 4_000)
    assert sent.startswith("Free [1].\n\nSources:\n[1] Q&amp;A.txt, page 1: https://primer.example/citations/")


def test_a_result_fits_a_small_window_whole_and_keeps_code_as_it_is(lab, member, shelf):
    lab.add_provider("small", 4_000)
    shelf.put({"a[1].md": "Parking: `b[2]` and ports = [80]. " * 300})
    chat = lab.chat(member, "brief", provider="small", tools=TOOLS, collections=["handbook"])
    chat.say(play(SEARCH, call("knowledge__read", collection="handbook", document="a[1].md"), "Done"))
    found, page = chat.contents("tool")
    assert found.endswith(HOW_TO_CITE) and page.endswith(HOW_TO_CITE) and "read with offset=" in page
    assert "a[1].md, page 1, in handbook\nParking: `b[2]` and ports = [80]." in page


def test_a_graphs_tool_node_reaches_no_collection_that_has_groups(admin, shelf):
    admin.create(
        "graphs/",
        id="flow",
        start="find",
        output="{{ nodes.find.output }}",
        nodes=[{"id": "find", "kind": "tool", "tool": TOOLS[0], "arguments": {"query": "parking"}}],
    )

    def output():
        return str(settled(admin, admin.create("sessions/", graph="flow", input="")["run"])["output"])

    assert "is free" in output()
    admin.create("groups/", id="hr")
    ok(admin.api.patch(shelf.path, json={"groups": ["hr"]}))
    assert "is free" not in output()
