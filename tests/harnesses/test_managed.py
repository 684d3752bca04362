import pytest

from agents.models import Agent
from tests.support.agents import form_values, html_of
from tests.support.harnesses import MODEL
from tests.support.lab import ok
from toolsets.models import Policy


@pytest.fixture(autouse=True)
def _installed(install):
    ok(install(), 201)


def tools():
    return Agent.objects.get().tools


def test_the_api_refuses_each_edit_and_delete(admin):
    for path, edit in [
        ("agents/clerk/", {"tools": [], "description": "Also this"}),
        ("agents/clerk/", {"tools": ["bank__pay", "bank__wire"]}),
        ("policies/payments/", {"otherwise": "allow"}),
        ("graphs/flow/", {"output": "other"}),
        ("triggers/hook/", {"enabled": False}),
    ]:
        for response in [admin.api.patch(path, json=edit), admin.api.delete(path)]:
            assert ok(response, 409)["errors"][0]["code"] == "managed", path


def test_django_admin_refuses_all_but_removing_a_tool(admin):
    page = "/admin/agents/agent/clerk/change/"
    values = form_values(admin.browser.get(page), "#agent_form")

    admin.browser.post(page, data=values | {"description": "Mine now"})
    admin.browser.post(page, data=values | {"tools": "bank__hold"})
    refused = admin.browser.post("/admin/toolsets/policy/payments/delete/", data={"post": "yes"})

    assert (Agent.objects.get().description, tools()) == ("", ["bank__hold"])
    assert "the harness pack" in refused.text and Policy.objects.exists()


def test_each_page_links_to_the_harness(operator):
    for path in ["/agents/clerk/config/", "/graphs/flow/", "/approvals/payments/", "/triggers/hook/"]:
        assert html_of(operator.browser.get(path)).select_one(".notice a")["href"] == "/harnesses/pack/", path


def test_a_triggers_page_says_how_to_switch_it_off(operator):
    assert "set enabled: false in its file" in html_of(operator.browser.get("/triggers/hook/")).text


def test_an_emergency_deny_outlasts_syncs_until_it_is_lifted(operator, admin, pack):
    assert ok(operator.api.patch("agents/clerk/", json={"tools": ["bank__hold"]}))["denied_tools"] == ["bank__pay"]

    for given in ["[bank__hold]", "[bank__pay, bank__hold, bank__wire]"]:
        pack.write({"agents/clerk.yaml": f"{MODEL}tools: {given}"})
        ok(admin.api.post("harnesses/pack/sync/"))

    assert tools() == ["bank__hold", "bank__wire"]
    assert ok(operator.api.post("agents/clerk/lift/", json={"tool": "bank__pay"}))["denied_tools"] == []
    assert "bank__pay" in tools()
    assert operator.api.post("agents/clerk/lift/", json={"tool": "bank__post"}).status_code == 409


def test_lifting_gives_no_tool_that_the_harness_has_since_dropped(operator, admin, pack):
    operator.browser.post("/agents/clerk/deny/", data={"tool": "bank__pay"})
    assert "bank__pay" in html_of(operator.browser.get("/agents/clerk/config/")).select_one("#denied-tools").text
    pack.write({"agents/clerk.yaml": MODEL})
    ok(admin.api.post("harnesses/pack/sync/"))

    operator.browser.post("/agents/clerk/lift/", data={"tool": "bank__pay"})

    assert (tools(), Agent.objects.get().denied_tools) == ([], {})
