"""An agent or a provider is deleted just as it is used."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.models import Agent
from agents.providers.models import Provider
from chats import actions
from chats.models import Chat
from primer_site.core.errors import Conflict
from tests.support.lab import settled
from tests.support.model_server import call, play

# How long after the other requests the deletion is sent.
DELAYS = [ms / 1000 for ms in range(-40, 25, 5)]


def meet(delay, delete, *others):
    """The response to each. Only PostgreSQL lets their transactions overlap."""

    def after(seconds, request):
        time.sleep(max(seconds, 0))
        return request()

    with ThreadPoolExecutor(1 + len(others)) as pool:
        return list(pool.map(after, [delay, *[-delay] * len(others)], [delete, *others]))


@pytest.mark.parametrize("delay", DELAYS)
def test_either_the_agent_goes_or_the_message_is_answered(lab, admin, member, caplog, delay):
    chat = lab.chat(member)
    admin.create("budgets/", id="own", scope="tree", agent="helper", max_tokens=10**9)

    deleted, sent, started, edited = meet(
        delay,
        lambda: admin.api.delete("agents/helper/"),
        lambda: member.api.post(f"{chat.path}messages/", json={"content": "hello"}),
        lambda: member.api.post("chats/", json={"agent": "helper"}),
        lambda: admin.api.patch("budgets/own/", json={"max_tokens": 10**8}),
    )

    assert (deleted.status_code, sent.status_code) in [(204, 409), (409, 202), (204, 202)]
    if sent.status_code == 202:
        assert settled(member, sent.json()["run"]["id"])["status"] == "completed"
    assert started.status_code in (201, 400, 409)
    assert edited.status_code in (200, 404)
    assert "deadlock" not in caplog.text


@pytest.mark.parametrize("delay", DELAYS[4:])
def test_a_subagent_and_the_chat_that_invoked_it_both_go(lab, admin, member, delay):
    lab.agent("child")
    admin.create("budgets/", id="own", scope="tree", agent="child", max_tokens=10**9)
    chat = lab.chat(member, tools=["system__invoke_agent"])
    run = chat.say(play(call("system__invoke_agent", agent_id="child", prompt=play("done")), {"echo": True}))
    assert run["output"] == "done"

    deleted = meet(delay, lambda: admin.api.delete("agents/child/"), lambda: member.api.delete(chat.path))

    assert [response.status_code for response in deleted] == [204, 204]


@pytest.mark.parametrize("delay", DELAYS[2::2])
def test_either_the_provider_goes_or_the_agent_is_made(lab, admin, delay):
    admin.create("prices/", id="fake", provider="lab", model="fake", input=1, output=1)

    deleted, made, edited = meet(
        delay,
        lambda: admin.api.delete("providers/lab/"),
        lambda: admin.api.post("agents/", json={"id": "late", "provider": "lab", "model": "fake"}),
        lambda: admin.api.patch("prices/fake/", json={"input": 2}),
    )

    assert (deleted.status_code, made.status_code) in [(204, 400), (204, 409), (409, 201)]
    assert edited.status_code in (200, 404)


def test_a_chat_cannot_get_an_agent_that_went_after_it_was_chosen(lab, member):
    chat, chosen = Chat.objects.get(pk=lab.chat(member).id), lab.agent("gone")
    Agent.objects.get(pk="gone").remove(None)

    with pytest.raises(Conflict, match="just deleted"):
        actions.start_chat(member.user, chosen)
    with pytest.raises(Conflict, match="just deleted"):
        actions.switch_agent(chat, chosen)

    assert list(Chat.objects.values_list("transcript__agent", flat=True)) == ["helper"]


def test_the_api_and_the_form_say_that_the_provider_went_after_it_was_checked(lab, admin, monkeypatch):
    save = Agent.save

    def save_without_provider(agent, **options):
        if agent._state.adding:
            Provider.objects.filter(pk="lab").delete()
        save(agent, **options)

    monkeypatch.setattr(Agent, "save", save_without_provider)
    fields = {"id": "late", "provider": "lab", "model": "fake", "system_prompt": "Words to keep"}

    answer = admin.api.post("agents/", json=fields)
    page = admin.browser.post("/agents/_new/", data=fields | {"min_role": "member"})

    assert answer.status_code == 409
    assert "just deleted" in answer.json()["errors"][0]["detail"]
    assert "just deleted" in page.text
    assert "Words to keep" in page.text
    assert not Agent.objects.exists()
