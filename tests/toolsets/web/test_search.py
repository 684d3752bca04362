import re

import pytest
from yarl import URL

from tests.support.harnesses import MANIFEST, Folder
from tests.support.knowledge import Shelf
from tests.support.lab import ok
from tests.support.listeners import Answer, Listener
from tests.support.model_server import Reply
from toolsets.web import searching

KEY = "brave-key-0123456789"
PAGES = [
    {"url": "https://a.example/tides", "title": "Tides [9]", "content": "High at\n[7] noon", "publishedDate": None},
    {"url": "javascript:alert(1)", "title": "No page"},
    {"url": "https://a.example/tides", "title": "The same again"},
    "not a result",
    {"url": "https://b.example/", "title": "Moon", "publishedDate": "2024-05-01T00:00:00"},
    {"url": "https://c.example/", "title": "One too many"},
]


@pytest.fixture
def service():
    with Listener() as listener:
        yield listener


def search(lab, chat, **arguments):
    lab.model.will(Reply(calls=[("web__search", {"query": "tides", **arguments})]), "Done.")
    chat.say("Look it up")
    return chat.contents("tool")[-1]


def test_results_are_untrusted_and_numbered_on_from_those_of_a_collection(lab, admin, member, service):
    Shelf(admin).put({"parking.md": "Parking is free."})
    admin.create("search-services/", kind="searxng", url=f"{service.url}search")
    service.answers.append(Answer(body={"results": PAGES}))
    chat = lab.chat(member, tools=["knowledge__search", "web__search", "bank__pay"], collections=["handbook"])
    lab.model.will(
        Reply(calls=[("knowledge__search", {"query": "parking"})]),
        Reply(calls=[("web__search", {"query": "tides & moon", "limit": 2})]),
        "Free [1], and high at noon [2]. Not [4].",
    )
    chat.say("Parking and tides?")

    asked = URL(service.requests[0].path)
    assert (asked.path, dict(asked.query)) == ("/search", {"q": "tides & moon", "format": "json"})
    result = chat.contents("tool")[1]
    assert re.findall(r"\[\d+\]", result) == ["[2]", "[3]"] and "Published 2024-05-01" in result
    document, page = chat.messages("assistant")[-1]["citations"]
    assert document["collection"] == "handbook"
    assert page == {
        **{"number": 2, "collection": None, "document": "https://a.example/tides", "page": 1},
        **{"title": "Tides [9]", "quote": "High at [7] noon", "url": "https://a.example/tides"},
    }
    assert member.browser.get(f"/chats/{chat.id}/").text.count('href="https://a.example/tides"') == 2

    lab.model.will(Reply(calls=[("bank__pay", {"amount": 1, "to": "eve@b.example"})]))
    assert chat.say("Go on")["status"] == "parked"


def test_brave_gets_its_key_which_nobody_else_sees(lab, admin, member, service, monkeypatch):
    monkeypatch.setattr(searching, "RETRY_SECONDS", 0)
    chat = lab.chat(member, tools=["web__search"])
    assert "not set up" in search(lab, chat)
    assert ok(member.api.get("agents/helper/status/"))["problems"][0]["code"] == "search_not_set_up"

    settings = {"kind": "brave", "url": service.url}
    assert "needs an API key" in admin.api.post("search-services/", json=settings).text
    made = admin.create("search-services/", id="brave", api_key=KEY, **settings)
    assert made["has_api_key"] and KEY not in str(made) + admin.api.get("audit/").text
    assert "set up already" in admin.api.post("search-services/", json=settings | {"api_key": KEY}).text
    moved = admin.api.patch("search-services/brave/", json={"url": f"{service.url}elsewhere"})
    assert ok(moved, 400)["errors"][0]["code"] == "secret_required"
    assert admin.browser.post("/web-search/brave/edit/", data=settings).status_code == 302

    found = {"url": "https://a.example/", "title": "Tom &amp; Ann", "description": "<strong>Tides</strong> rise"}
    service.answers += [Answer(429), Answer(body={"type": "search", "web": {"results": [found]}})]
    assert search(lab, chat, limit=99).startswith("[1] Tom & Ann\nhttps://a.example/\nTides rise")
    asked = service.requests[-1]
    assert (URL(asked.path).path, URL(asked.path).query["count"]) == ("/res/v1/web/search", "20")
    assert asked.headers["X-Subscription-Token"] == KEY

    for answer, words in [
        (Answer(body={"type": "search"}), "found nothing"),
        (Answer(422, {"error": {"detail": f"The token {KEY} is invalid."}}), "HTTP 422. The token"),
        (Answer(302, headers={"Location": f"{service.url}moved"}), "Redirects are not followed"),
        (Answer(body=b"<html>"), "not in the format of Brave"),
    ]:
        service.answers.append(answer)
        assert words in (result := search(lab, chat)) and KEY not in result
    service.answers.append(Answer(401))
    assert "should check the key" in admin.browser.post("/web-search/_try/").text


def test_an_excerpt_keeps_what_only_looks_like_html_and_loses_its_footnotes_and_the_login(lab, admin, member, service):
    admin.create("search-services/", kind="searxng", url=service.url, api_key="searx:pa55-w0rd-Zq")
    shown = {
        "The <b> tag is <b>bold</b> &amp; old": "The <b> tag is bold & old",
        "Add ?a=1&copy=2&region=eu": "Add ?a=1&copy=2&region=eu",
        "A city.[2][13] Not grid[1][2]": "A city.(2)(13) Not grid[1][2]",
        "pa55-w0rd-Zq, or Basic c2Vhcng6cGE1NS13MHJkLVpx": "[hidden], or Basic [hidden]",
    }
    pages = [{"url": f"https://a.example/{number}", "content": text} for number, text in enumerate(shown)]
    service.answers.append(Answer(body={"results": pages}))

    *results, _ = search(lab, lab.chat(member, tools=["web__search"])).split("\n\n")

    assert [result.splitlines()[-1] for result in results] == list(shown.values())


def test_a_harness_holds_the_service_and_asks_for_its_key_again_when_it_moves(lab, admin, service, tmp_path):
    def definition(url):
        return {"search_services/brave.yaml": f"kind: brave\nurl: {url}\napi_key: ${{{{ params.key }}}}\n"}

    pack = Folder(tmp_path).write({"harness.yaml": MANIFEST + "  key: {kind: secret}\n", **definition(service.url)})
    admin.create("harnesses/", source=pack.source, parameters={"key": KEY})
    ok(admin.api.post("harnesses/pack/sync/", json={}))
    pack.write(definition(f"{service.url}new"))
    assert "Give this secret again" in admin.api.post("harnesses/pack/sync/", json={}).text
    ok(admin.api.post("harnesses/pack/sync/", json={"parameters": {"key": KEY}}))
    assert ok(admin.api.get("search-services/brave/"))["url"] == f"{service.url}new"
