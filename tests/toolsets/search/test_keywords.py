import json

import numpy as np
import pytest

from primer_site.core.models import Job, Worker
from primer_site.core.runtime import worker
from tests.support.agents import html_of
from tests.support.graphs import approval, graph
from tests.support.lab import ok
from tests.support.model_server import call, play
from tests.support.searching import found, search
from toolsets.search.entries import Entry
from toolsets.search.ranking import Index

TEXTS = {
    "help": "Resets passwords",
    "help-desk": "Help, help and more help",
    "sky__getForecast": "",
    "code": "Reads GitHub",
    "tenki": "明日の天気を調べる",
    "fr": "Prépare la PAIE",
}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("resetting a password", ["help"]),
        ("passw", ["help"]),
        ("HELP", ["help"]),
        ("forecast", ["sky__getForecast"]),
        ("github", ["code"]),
        ("天気", ["tenki"]),
        ("prépare paie", ["fr"]),
        ("the and", []),
        ("%*' OR (", []),
    ],
)
def test_what_a_keyword_finds(query, first):
    index = Index([Entry("tool", name, text) for name, text in TEXTS.items()])

    assert [entry.id for entry in index.rank(query, None, np.ones(len(TEXTS), bool), "", 1)] == first


def test_the_index_follows_each_create_edit_and_delete(lab, operator):
    assert found(operator, "zebra") == []
    lab.agent("keeper", description="Feeds zebras")
    operator.create("graphs/", **graph([approval("ask")], description="Counts zebras, twice over"))
    assert found(operator, "zebra") == ["keeper", "flow"]
    assert found(operator, "zebra", kind="graph") == ["flow"]

    operator.api.patch("agents/keeper/", json={"description": "Feeds lions"})
    assert (found(operator, "zebra"), found(operator, "lion")) == (["flow"], ["keeper"])
    operator.api.delete("graphs/flow/")
    assert found(operator, "zebra") == []


def test_the_index_follows_a_servers_tools(admin, request):
    assert found(admin, "shop") == []
    request.getfixturevalue("shop")
    listed = [tool["id"] for tool in ok(admin.api.get("tools/?toolset=shop"))["results"]]
    assert sorted(found(admin, "shop", limit=50)) == sorted(listed) != []

    admin.api.delete("toolsets/shop/")
    assert found(admin, "shop") == []


def test_each_role_finds_only_what_it_may_use(lab, member, operator):
    lab.agent("teller", ["bank__statement"], description="Bank work")
    lab.agent("manager", ["bank__pay"], description="Bank work", min_role="operator")
    lab.agent("director", [], description="Bank work", min_role="admin")
    operator.create("graphs/", **graph([approval("ask")], description="Bank work", min_role="operator"))

    assert set(found(member, "bank")) == {"teller", "bank__statement"}
    assert set(found(operator, "bank", limit=50)) == {"teller", "manager", "flow", *lab.bank.tool_ids}
    operator.api.patch("agents/teller/", json={"min_role": "operator"})
    assert found(member, "bank") == []


def test_the_tool_searches_as_the_runs_user_and_says_that_it_is_by_keyword(lab, desks, member):
    lab.agent("vault", [], description="Keeps passwords", min_role="admin")
    chat = lab.chat(member, tools=["system__search"])

    answer = json.loads(chat.say(play(call("system__search", query="password"), {"echo": True}))["output"])

    assert answer["results"] == [
        {"kind": "agent", "id": "account-help", "description": "Resets passwords and unlocks accounts"}
    ]
    assert "by keyword only" in answer["note"]


def test_with_no_worker_the_server_searches_by_keyword(desks, member, monkeypatch):
    monkeypatch.setattr(worker, "live_workers", Worker.objects.none)

    answer = search(member, "parcel")

    assert (answer["results"][0]["id"], "no worker" in answer["note"]) == ("shipping", True)
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("asked", "attr"),
    [({"query": " "}, "query"), ({"query": "x" * 1001}, "query"), ({"query": "x", "kind": "y"}, "kind")],
)
def test_a_bad_query_is_named(member, asked, attr):
    assert ok(member.api.get("search/", params=asked), 400)["errors"][0]["attr"] == attr


def test_the_page_shows_a_description_as_text(lab, member):
    lab.agent("bold", [], description="<b>Shouts</b>")

    html = html_of(member.browser.get("/search/?q=shout", headers={"HX-Request": "true"}))

    assert (html.select_one("td a")["href"], html.select_one("td .muted").text) == ("/agents/bold/", "<b>Shouts</b>")
    assert "by keyword only" in html.select_one(".notice").text
