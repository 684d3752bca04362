import pytest

from agents.models import Agent
from tests.support.agents import ASK, TIME, add_agent, add_provider, drop_model, html_of

MARKUP = "</textarea><img src=x>"

EDITS = 'main [data-dialog][href^="/agents/"]'


@pytest.fixture
def helper(operator):
    add_provider()
    return add_agent(operator, description="Answers refund questions", tools=[TIME], system_prompt="one\ntwo")


def texts(html, selector):
    return [element.get_text(" ", strip=True) for element in html.select(selector)]


def listed(person, query=""):
    return texts(html_of(person.browser.get(f"/agents/{query}")), "tbody td:first-child > a")


def test_the_table_is_searched_and_filtered_newest_first(operator, helper):
    add_provider("other")
    add_agent(operator, "new", provider="other")

    assert listed(operator) == ["new", "helper"]
    assert listed(operator, "?q=REFUND") == ["helper"]
    assert listed(operator, "?provider=other") == ["new"]
    assert html_of(operator.browser.get("/agents/new/")).h1.text == "new"


def test_with_no_provider_the_modal_says_what_to_do(admin, operator):
    assert html_of(admin.browser.get("/agents/_new/")).select_one(".notice a").text == "Create a provider first"
    assert "Ask an admin to create a provider" in operator.browser.get("/agents/_new/").text


def test_a_member_reads_and_starts_chats_but_does_not_edit(operator, member, helper):
    add_agent(operator, "secret", min_role="operator")

    assert listed(member) == ["helper"]
    for url in ["/agents/", "/agents/helper/", "/agents/helper/config/"]:
        html = html_of(member.browser.get(url))
        assert texts(html, EDITS) == []
        assert texts(html, "button[name=agent][value=helper]") == ["Start chat"]
    assert member.browser.get("/agents/secret/config/").status_code == 404
    for path in ["_new", "helper/edit", "helper/delete", "helper/versions/1/restore"]:
        assert member.browser.post(f"/agents/{path}/").status_code == 403


def test_overview_names_a_problem(operator, helper):
    assert texts(html_of(operator.browser.get("/agents/helper/")), "#status .badge") == ["ready"]
    drop_model("lab", "small")

    assert texts(html_of(operator.browser.get("/agents/helper/")), "#status .notice") == [
        "The provider lab does not list the model small. It lists large."
    ]


def test_a_managed_agent_has_a_notice_in_place_of_edit(operator, helper):
    assert texts(html_of(operator.browser.get("/agents/helper/config/")), EDITS) == ["Edit", "Delete"]
    Agent.objects.update(managed_by="support-pack")

    html = html_of(operator.browser.get("/agents/helper/config/"))

    assert "managed by the harness support-pack" in texts(html, ".notice")[0]
    assert texts(html, EDITS) == []


def test_versions_show_who_changed_what(operator, admin, helper):
    admin.api.patch("agents/helper/", json={"system_prompt": "one\n2", "tools": [ASK], "temperature": 0})

    newest = html_of(operator.browser.get("/agents/helper/versions/")).select_one("[aria-label='Version 2']")

    assert "by admin" in newest.text
    assert texts(newest, "dt") == ["Tools", "System prompt", "Temperature"]
    assert (texts(newest, "del"), texts(newest, "ins")) == ([TIME, "two"], [ASK, "2", "0.0"])
    found = html_of(operator.browser.get("/agents/helper/versions/?q=operator", headers={"HX-Target": "results"}))
    assert texts(found, "h1, h2") == ["Version 1"]


def test_restore_goes_ahead_only_against_the_version_that_it_showed(operator, helper):
    url = "/agents/helper/versions/1/restore/"
    operator.api.patch("agents/helper/", json={"model": "large"})
    assert texts(html_of(operator.browser.get(url)), "ins") == ["small"]
    operator.api.patch("agents/helper/", json={"tools": []})

    caught = html_of(operator.browser.post(url, data={"replaces": 2}))
    assert "just edited" in texts(caught, "[role=alert]")[0]
    assert texts(caught, "ins") == ["small", TIME]

    assert operator.browser.post(url, data={"replaces": 3}).status_code == 302
    assert Agent.objects.get(version=4).model == "small"


def test_a_restore_that_breaks_a_rule_says_which(operator, helper):
    operator.api.patch("agents/helper/", json={"model": "large"})
    drop_model("lab", "small")

    html = html_of(operator.browser.post("/agents/helper/versions/1/restore/"))

    assert "does not list the model small" in texts(html, "[role=alert]")[0]


def test_an_agent_is_deleted_from_its_config(operator, helper):
    assert operator.browser.post("/agents/helper/delete/").headers["Location"] == "/agents/"
    assert listed(operator) == []


def test_what_people_typed_stays_text(operator, helper):
    operator.api.patch(
        "agents/helper/", json=dict.fromkeys(["description", "system_prompt", "compaction_prompt"], MARKUP)
    )

    for path in ["", "helper/", "helper/config/", "helper/edit/", "helper/versions/", "helper/versions/1/restore/"]:
        html = html_of(operator.browser.get(f"/agents/{path}"))
        assert MARKUP in html.main.text
        assert not html.main.select("img")
