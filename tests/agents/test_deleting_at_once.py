"""An agent or a provider is deleted just as it is used."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from threading import Event
from unittest.mock import patch

import pytest
from django.db import connection

from agents.models import Agent
from agents.providers.models import Provider
from chats import actions
from chats.models import Chat
from primer_site.core.db.sqlite3.base import _writers
from primer_site.core.errors import Conflict
from primer_site.core.patches.django_asgi import Handler
from tests.support.lab import settled
from tests.support.model_server import call, play
from tests.support.waiting import eventually

# The query at which one request is held while the others run: the deletion's, or, if negative, the first other's.
STEPS = [-12, -9, -7, -5, -3, 3, 6, 9, 13, 17, 22, 28]
WAITING_FOR_LOCKS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)


def blocked():
    if connection.vendor == "sqlite":
        return len(_writers.waiting)
    with connection.cursor() as cursor:
        cursor.execute(WAITING_FOR_LOCKS)
        return cursor.fetchone()[0]


def meet(step, delete, *others):
    """The response to each. The held one goes on once the rest have ended, or one of them waits for a lock."""
    is_held, may_go_on, queries, requests, respond = Event(), Event(), count(1), count(), Handler.respond

    def hold(execute, *query):
        if next(queries) == abs(step):
            is_held.set()
            may_go_on.wait(15)
        return execute(*query)

    def respond_slowly_to_the_first(handler, request):
        with nullcontext() if next(requests) else connection.execute_wrapper(hold):
            return respond(handler, request)

    first = delete if step > 0 else others[0]
    with patch.object(Handler, "respond", respond_slowly_to_the_first), ThreadPoolExecutor(1 + len(others)) as pool:
        held = pool.submit(first)
        eventually(lambda: is_held.is_set() or held.done())
        sent = [held if each is first else pool.submit(each) for each in (delete, *others)]
        eventually(lambda: blocked() or all(each.done() for each in sent if each is not held))
        may_go_on.set()
        return [each.result() for each in sent]


@pytest.mark.parametrize("step", STEPS)
def test_either_the_agent_goes_or_the_message_is_answered(lab, admin, member, caplog, step):
    chat = lab.chat(member)
    admin.create("budgets/", id="own", scope="tree", agent="helper", max_tokens=10**9)

    deleted, sent, started, edited = meet(
        step,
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


@pytest.mark.parametrize("step", STEPS[4:])
def test_a_subagent_and_the_chat_that_invoked_it_both_go(lab, admin, member, step):
    lab.agent("child")
    admin.create("budgets/", id="own", scope="tree", agent="child", max_tokens=10**9)
    chat = lab.chat(member, tools=["system__invoke_agent"])
    run = chat.say(play(call("system__invoke_agent", agent_id="child", prompt=play("done")), {"echo": True}))
    assert run["output"] == "done"

    deleted = meet(step, lambda: admin.api.delete("agents/child/"), lambda: member.api.delete(chat.path))

    assert [response.status_code for response in deleted] == [204, 204]


@pytest.mark.parametrize("step", STEPS[2::2])
def test_either_the_provider_goes_or_the_agent_is_made(lab, admin, step):
    admin.create("prices/", id="fake", provider="lab", model="fake", input=1, output=1)

    deleted, made, edited = meet(
        step,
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
