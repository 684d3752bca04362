import pytest

from agents.providers.models import Provider
from tests.support.agents import TIME, add_agent, add_provider, drop_model, offer
from tests.support.mcp import OddServer, listed


@pytest.fixture(autouse=True)
def lab():
    return add_provider()


def problems(person):
    status = person.api.get("agents/helper/status/").json()
    assert status["ok"] == (not status["problems"])
    return {problem["code"]: problem["detail"] for problem in status["problems"]}


def test_each_problem_is_named(operator, monkeypatch):
    shop = offer(monkeypatch, "shop", refund="", status="")
    add_agent(operator, tools=[TIME, "shop__refund", "shop__status"], temperature=1.5)
    assert problems(operator) == {}

    del shop.descriptions["refund"]
    drop_model("lab", "small")
    Provider.objects.update(kind="anthropic")

    found = problems(operator)
    assert list(found) == ["model_missing", "temperature_out_of_range", "tool_missing"]
    assert "small" in found["model_missing"]
    assert "shop__refund" in found["tool_missing"]


def test_an_operators_check_asks_the_server_and_a_members_does_not(admin, member, tmp_path):
    odd = OddServer(tmp_path).register(admin)
    add_agent(admin, tools=["odd__plain"])
    odd.script([listed("other")])

    assert problems(member) == {}
    assert list(problems(admin)) == ["tool_missing"]

    odd.script(pages={})
    assert "toolset_unreachable" in problems(admin)


def test_check_again_asks_the_server(admin, tmp_path):
    odd = OddServer(tmp_path).register(admin)
    add_agent(admin, tools=["odd__plain"])
    odd.script([listed("other")])

    assert "No toolset lists" not in admin.browser.get("/agents/helper/").text
    assert "No toolset lists odd__plain" in admin.browser.post("/agents/helper/check/").text
