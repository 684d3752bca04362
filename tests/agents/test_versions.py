from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Agent, AgentVersion
from primer_site.core.errors import Conflict
from primer_site.core.models import AuditEntry
from tests.support.agents import ASK, TIME, add_agent, add_provider, drop_model


@pytest.fixture(autouse=True)
def helper(operator):
    add_provider()
    return add_agent(operator, tools=[TIME, ASK], system_prompt="first")


def edit(person, headers=None, **fields):
    return person.api.patch("agents/helper/", json=fields, headers=headers)


def test_each_edit_that_changes_something_writes_a_version(operator, admin):
    assert edit(admin, system_prompt="second").json()["version"] == 2
    assert edit(admin, system_prompt="second").json()["version"] == 2

    versions = operator.api.get("agents/helper/versions/").json()["results"]
    assert [(row["version"], row["created_by"], row["system_prompt"]) for row in versions] == [
        (2, "admin", ["second"]),
        (1, "operator", ["first"]),
    ]
    assert operator.api.get("agents/helper/versions/1/").json() == versions[1]
    entry = AuditEntry.objects.get(kind="agent", action="update")
    assert (entry.actor, entry.changes) == ("admin", {"system_prompt": [["first"], ["second"]]})


def test_versions_are_paged(operator):
    edit(operator, model="large")

    first = operator.api.get("agents/helper/versions/?limit=1").json()
    second = operator.api.get(first["next"]).json()

    assert [page["results"][0]["version"] for page in (first, second)] == [2, 1]
    assert second["next"] is None


def test_restoring_is_a_new_edit(operator):
    operator.api.patch("agents/helper/", json={"model": "large", "temperature": 1, "tools": []})

    agent = operator.api.post("agents/helper/versions/1/restore/").json()

    assert (agent["version"], agent["model"], agent["temperature"], agent["tools"]) == (3, "small", None, [TIME, ASK])
    assert operator.api.post("agents/helper/versions/9/restore/").status_code == 404


def test_a_version_whose_model_has_gone_is_not_restored(operator):
    edit(operator, model="large")
    drop_model("lab", "small")

    response = operator.api.post("agents/helper/versions/1/restore/")

    assert (response.status_code, response.json()["errors"][0]["attr"]) == (400, "model")
    assert Agent.objects.get().version == 2


def test_an_edit_from_an_old_version_is_a_409(operator, helper):
    etag = operator.api.get("agents/helper/").headers["ETag"]
    newer = edit(operator, {"If-Match": etag}, tools=[])

    assert edit(operator, {"If-Match": etag}, model="large").status_code == 409
    assert operator.api.put("agents/helper/", json=helper).status_code == 409
    assert operator.api.delete("agents/helper/", headers={"If-Match": etag}).status_code == 409
    assert edit(operator, {"If-Match": "yesterday"}, model="large").status_code == 400
    assert edit(operator, {"If-Match": newer.headers["ETag"]}, model="large").json()["tools"] == []


def test_patches_at_the_same_time_all_count(operator):
    changes = {"tools": [], "model": "large", "description": "d", "temperature": 1, "max_output_tokens": 9}

    with ThreadPoolExecutor(len(changes)) as pool:
        answers = list(pool.map(lambda name: edit(operator, **{name: changes[name]}).json(), changes))

    assert sorted(answer["version"] for answer in answers) == [2, 3, 4, 5, 6]
    assert changes.items() <= Agent.objects.get().current.settings().items()


def test_an_outdated_instance_brings_back_neither_a_tool_nor_the_agent(operator):
    outdated = Agent.objects.get()
    edit(operator, tools=[])
    with pytest.raises(Conflict, match="now at version 2"):
        outdated.commit(operator.user)

    operator.api.delete("agents/helper/")
    with pytest.raises(Conflict, match="deleted"):
        outdated.commit(operator.user)


def test_removing_a_tool_denies_it_to_work_in_flight(operator):
    started = timezone.now()
    edit(operator, tools=[ASK])

    assert [Agent.objects.get().allows(tool, started) for tool in (TIME, ASK)] == [False, True]


def test_a_kept_tool_is_allowed_only_to_work_that_started_before_its_removal(operator):
    started = timezone.now()
    edit(operator, tools=[ASK], keep_removed_tools=True)
    edit(operator, description="A later edit leaves it kept")

    assert [Agent.objects.get().allows(TIME, at) for at in (started, timezone.now(), None)] == [True, False, False]

    edit(operator, tools=[TIME])
    edit(operator, tools=[])
    assert not Agent.objects.get().allows(TIME, started)


def test_the_version_in_force_at_a_moment(operator):
    between = timezone.now()
    edit(operator, model="large")

    moments = [between - timedelta(days=1), between, timezone.now(), None]
    assert [Agent.objects.get().version_at(moment).number for moment in moments] == [1, 1, 2, 2]


def test_versions_outlive_their_agent_and_do_not_pass_to_its_namesake(operator):
    edit(operator, model="large")
    operator.api.delete("agents/helper/")

    assert add_agent(operator)["version"] == 1
    assert len(operator.api.get("agents/helper/versions/").json()["results"]) == 1
    assert AgentVersion.objects.filter(agent=None, agent_name="helper").count() == 2


def test_a_version_cannot_be_changed():
    with pytest.raises(Conflict):
        AgentVersion.objects.get().save()
