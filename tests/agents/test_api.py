import re

import pytest

from agents import limits
from agents.models import Agent, AgentVersion
from primer_site.core import access
from tests.support.agents import ASK, TIME, add_agent, add_provider, drop_model, offer

pytestmark = pytest.mark.usefixtures("lab")


@pytest.fixture
def lab():
    return add_provider()


def faults(response):
    assert response.status_code == 400, response.text
    return {error["attr"]: error["detail"] for error in response.json()["errors"]}


def test_an_agent_needs_only_a_provider_and_a_model(operator):
    agent = operator.create("agents/", provider="lab", model="small")

    assert re.fullmatch(r"agent-[0-9a-f]{8}", agent["id"])
    defaults = {"tools": [], "system_prompt": [], "temperature": None, "max_output_tokens": None}
    defaults |= {"max_tool_rounds": 50, "min_role": "member", "version": 1, "managed_by": ""}
    assert defaults.items() <= agent.items()
    assert "keep_removed_tools" not in agent


def test_prompts_are_kept_verbatim(operator):
    parts = ["  Use {name} and {{ this }}.\r\n", "", "\tSecond 🌍 "]
    agent = add_agent(operator, system_prompt=parts, compaction_prompt=" keep sources\n", temperature=0)

    assert (agent["system_prompt"], agent["compaction_prompt"], agent["temperature"]) == (parts, " keep sources\n", 0)
    assert Agent.objects.get().current.system_text == "  Use {name} and {{ this }}.\r\n\n\n\n\n\tSecond 🌍 "


@pytest.mark.parametrize(
    ("given", "parts", "text"), [(" one ", [" one "], " one "), (None, [], ""), (["", ""], ["", ""], "")]
)
def test_a_plain_or_empty_system_prompt(operator, given, parts, text):
    assert add_agent(operator, system_prompt=given)["system_prompt"] == parts
    assert Agent.objects.get().current.system_text == text


BAD_FIELDS = [
    ("id", "Not A Slug"),
    ("id", "x" * 64),
    ("id", "taken"),
    ("description", "x" * (limits.MAX_DESCRIPTION_CHARACTERS + 1)),
    ("description", 7),
    ("provider", "nowhere"),
    ("provider", None),
    ("provider", {"id": "lab"}),
    ("model", "huge"),
    ("model", ""),
    ("tools", TIME),
    ("tools", ["current_time"]),
    ("tools", ["system__nothing"]),
    ("tools", [""]),
    ("tools", [[TIME]]),
    ("tools", [f"a__{n}" for n in range(limits.MAX_TOOLS + 1)]),
    ("system_prompt", {"text": "hi"}),
    ("system_prompt", ["hi", None]),
    ("system_prompt", ["x"] * (limits.MAX_PROMPT_PARTS + 1)),
    ("temperature", -0.1),
    ("temperature", 2.1),
    ("temperature", "NaN"),
    ("temperature", True),
    ("temperature", 10**400),
    ("max_output_tokens", 0),
    ("max_output_tokens", 1.5),
    ("max_output_tokens", 10**30),
    ("max_tool_rounds", 0),
    ("min_role", "king"),
    ("temprature", 1),
]


def test_a_bad_field_is_a_400_that_names_it(operator):
    add_agent(operator, "taken")

    for field, value in BAD_FIELDS:
        response = operator.api.post("agents/", json={"provider": "lab", "model": "small", field: value})
        assert list(faults(response)) == [field], str(value)[:80]
    assert (Agent.objects.count(), AgentVersion.objects.count()) == (1, 1)


def test_a_prompt_past_its_limit_is_a_413_that_names_it(operator):
    longest = "x" * limits.MAX_PROMPT_CHARACTERS

    for field, value in [("system_prompt", [longest, "x"]), ("compaction_prompt", longest + "x")]:
        response = operator.api.post("agents/", json={"provider": "lab", "model": "small", field: value})
        assert (response.status_code, [error["attr"] for error in response.json()["errors"]]) == (413, [field])


def test_refusals_say_what_would_be_accepted(operator):
    add_provider("claude", ["haiku"], kind="anthropic")
    body = {"provider": "claude", "model": "small", "temperature": 1.5, "tools": [TIME, "shop__refund"]}

    assert faults(operator.api.post("agents/", json=body)) == {
        "model": "The provider claude does not list the model small. It lists haiku.",
        "temperature": "The provider claude takes a temperature from 0 to 1, not 1.5.",
        "tools": "No toolset lists shop__refund.",
    }


def test_a_patch_is_checked_against_the_fields_it_leaves_alone(operator):
    add_provider("other", ["tiny"])
    add_agent(operator)

    assert list(faults(operator.api.patch("agents/helper/", json={"provider": "other"}))) == ["model"]
    assert list(faults(operator.api.patch("agents/helper/", json={"id": "renamed"}))) == ["id"]


def test_a_tool_given_twice_is_listed_once(operator):
    assert add_agent(operator, tools=[TIME, ASK, TIME])["tools"] == [TIME, ASK]


def test_a_tool_that_has_gone_may_stay_but_not_come_back(operator, monkeypatch):
    shop = offer(monkeypatch, "shop", refund="")
    add_agent(operator, tools=["shop__refund"])
    del shop.descriptions["refund"]

    assert operator.api.patch("agents/helper/", json={"tools": ["shop__refund", TIME]}).status_code == 200
    assert operator.api.patch("agents/helper/", json={"tools": []}).status_code == 200
    assert list(faults(operator.api.patch("agents/helper/", json={"tools": ["shop__refund"]}))) == ["tools"]


def test_a_tool_can_be_denied_while_the_model_is_missing(operator):
    add_agent(operator, tools=[TIME, ASK])
    drop_model("lab", "small")

    assert list(faults(operator.api.patch("agents/helper/", json={"description": "new"}))) == ["model"]
    assert operator.api.patch("agents/helper/", json={"tools": [ASK]}).json()["tools"] == [ASK]


def test_putting_back_what_was_read_changes_nothing(operator):
    agent = add_agent(operator, tools=[TIME], system_prompt=["a", "b"], temperature=0.2)

    response = operator.api.put("agents/helper/", json=agent | {"managed_by": "me"})

    assert response.json() | {"updated_at": ""} == agent | {"updated_at": ""}


def test_a_put_resets_what_it_leaves_out(operator):
    add_agent(operator, tools=[TIME], temperature=0.2, max_tool_rounds=3)

    agent = operator.api.put("agents/helper/", json={"provider": "lab", "model": "large"}).json()

    assert (agent["tools"], agent["temperature"], agent["max_tool_rounds"], agent["version"]) == ([], None, 50, 2)


def test_members_read_only_the_agents_they_may_run(operator, member, nobody):
    add_agent(operator)
    add_agent(operator, "secret", min_role="admin")

    assert [agent["id"] for agent in member.api.get("agents/").json()["results"]] == ["helper"]
    assert [agent["id"] for agent in operator.api.get("agents/").json()["results"]] == ["helper", "secret"]
    assert list(access.restrict(Agent, operator.user, access.USE).values_list("id", flat=True)) == ["helper"]
    assert member.api.get("agents/secret/").status_code == 404
    assert member.api.get("agents/secret/status/").status_code == 404
    assert nobody.get("/api/v1/agents/").status_code == 401
    for method, path in [("POST", ""), ("PATCH", "helper/"), ("DELETE", "helper/"), ("GET", "helper/versions/")]:
        assert member.api.request(method, f"agents/{path}").status_code == 403
    assert member.api.post("agents/helper/versions/1/restore/").status_code == 403


def test_the_list_is_searched_and_filtered(operator):
    add_agent(operator, "a", description="Refunds desk")
    add_agent(operator, "b", model="large")

    for query, found in [({"search": "refund"}, "a"), ({"model": "large"}, "b")]:
        assert [agent["id"] for agent in operator.api.get("agents/", params=query).json()["results"]] == [found]


def test_a_managed_agent_is_changed_only_by_its_harness(operator):
    add_agent(operator)
    Agent.objects.update(managed_by="support-pack")

    for response in [
        operator.api.patch("agents/helper/", json={"model": "large"}),
        operator.api.delete("agents/helper/"),
    ]:
        assert response.status_code == 409
        assert "support-pack" in response.json()["errors"][0]["detail"]


def test_a_provider_cannot_be_deleted_from_under_an_agent(admin):
    add_agent(admin)

    refused = admin.api.delete("providers/lab/")
    assert refused.status_code == 409
    assert "the agent helper" in refused.json()["errors"][0]["detail"]

    assert admin.api.delete("agents/helper/").status_code == 204
    assert admin.api.delete("providers/lab/").status_code == 204


def test_a_search_of_too_many_words_is_a_400(operator):
    [error] = operator.api.get("agents/", params={"search": "a " * 1500}).json()["errors"]
    assert error["attr"] == "search"


@pytest.mark.parametrize("field", ["tools", "system_prompt"])
def test_a_list_that_holds_more_than_text_is_told_what_to_hold(operator, field):
    [error] = operator.api.post("agents/", json={"provider": "lab", "model": "small", field: [None]}).json()["errors"]
    assert (error["attr"], error["detail"][:7]) == (field, "Give a ")
