import csv

import pytest

from agents.budgets.prices import band_of, listed_rate
from tests.console.pages import parse, texts
from tests.support.lab import ok
from tests.support.model_server import play

MILLION = {"text": "long", "output_tokens": 1_000_000}


def usage(person, **query):
    return {row["key"]: row for row in ok(person.api.get("usage/", params=query))["results"]}


@pytest.fixture
def used(lab, admin, member):
    lab.add_provider("dear", 100_000)
    admin.create("prices/", provider="dear", model="fake", input=0, output=3)
    lab.chat(member, "writer", provider="dear").say(play(MILLION))
    lab.chat(admin, "writer").say(play(MILLION))
    lab.chat(admin, "helper").say("hi")
    assert lab.chat(admin, "helper").say(play({"text": "no", "status": 401}))["status"] == "failed"


def test_usage_is_added_up_by_each_dimension_and_an_unknown_price_is_not_zero(used, admin):
    agents = usage(admin)
    figures = {key: (row["calls"], row["output_tokens"], row["cost"], row["failures"]) for key, row in agents.items()}
    assert figures == {"writer": (2, 2_000_000, 6, 0), "helper": (1, 1, None, 1)}
    assert list(usage(admin, by="model")) == ["dear/fake", "lab/fake"]
    assert {key: row["known_cost"] for key, row in usage(admin, by="user").items()} == {"admin": 3, "member": 3}
    assert [row["calls"] for row in usage(admin, by="day", agent="writer", user="admin").values()] == [1]
    assert usage(admin, first="2020-01-01", last="2020-02-01") == {}

    page = admin.browser.get("/usage/")
    assert texts(page, "figure[aria-label=Cost] strong") == ["$6.00 + unknown"]
    assert texts(page, "tbody td:nth-child(4)") == ["$6.00", "unknown"]


def test_the_totals_the_charts_and_the_export_follow_a_search(used, admin):
    page = admin.browser.get("/usage/", params={"q": "HELP"})
    export = admin.browser.get(parse(page).select_one("a[download]")["href"])

    assert texts(page, "figure[aria-label=Cost] strong") == ["unknown"]
    assert texts(page, "figure[aria-label=Tokens] strong") == texts(page, "tbody td:nth-child(3)")
    assert f"Peak {texts(page, 'tbody td:nth-child(3)')[0]}" in texts(page, "figure[aria-label=Tokens] span")
    assert {row["agent"] for row in csv.DictReader(export.text.splitlines())} == {"helper"}
    assert list(usage(admin, by="model", q="fake dear")) == ["dear/fake"]


def test_a_member_sees_only_their_own(used, member):
    assert list(usage(member, by="user")) == ["member"]
    assert usage(member, user="admin") == {}
    assert "helper" not in member.browser.get("/usage/").text + member.browser.get("/usage/export/").text


def test_the_export_names_unknown_costs_and_holds_no_formula(lab, admin, make_person):
    lab.chat(make_person("@SUM")).say("hi")
    for response in (admin.api.get("usage/export/"), admin.browser.get("/usage/export/")):
        (row,) = csv.DictReader(response.text.splitlines())
        assert (row["user"], row["model"], row["calls"], row["cost_usd"]) == ("'@SUM", "lab/fake", "1", "unknown")


@pytest.mark.parametrize("query", [{"first": "2020-01-01"}, {"last": "9999-12-31"}, {"first": "soon"}, {"by": "tool"}])
def test_a_senseless_query_is_refused_with_the_field(member, query):
    assert ok(member.api.get("usage/", params=query), 400)["errors"][0]["attr"] in query
    assert len(texts(member.browser.get("/usage/", params=query), "#results [role=alert]")) == 1


def test_prices_come_from_litellms_table_by_vendor_and_size_of_prompt():
    rate = listed_rate("openai", "gpt-4o")
    assert (rate.input, rate.output) == (2.5, 10)
    assert listed_rate("gemini", "gemini-2.5-pro", band_of(1000)).input == 1.25
    assert listed_rate("gemini", "gemini-2.5-pro", band_of(300_000)).input == 2.5
    assert listed_rate("openai_compatible", "gpt-4o") is None
    assert listed_rate("openai", "no-such-model") is None
