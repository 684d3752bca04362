"""A harness changes several agents while people use them. Only PostgreSQL lets those transactions overlap."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from agents.models import Agent
from agents.runs.state.tree import locked
from chats import actions
from tests.support.harnesses import MODEL
from tests.support.lab import ok
from tests.support.waiting import eventually


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        ours = "datname = current_database()"
        cursor.execute(f"SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND {ours}")
        return cursor.fetchone()[0]


def test_a_sync_that_edits_one_agent_and_deletes_another_does_not_deadlock_with_a_chat(
    lab, admin, member, pack, install
):
    """The chat holds its own lock, and then needs the agent that the sync has edited."""
    pack.write({"agents/leaving.yaml": MODEL})
    ok(install(), 201)
    chat = lab.chat(member, "leaving")
    pack.write({"agents/leaving.yaml": None, "agents/clerk.yaml": MODEL + "description: Edited\n"})
    is_held, may_go_on = threading.Event(), threading.Event()

    def switch_slowly():
        try:
            with locked(chat.id) as tree:
                is_held.set()
                may_go_on.wait(15)
                actions.set_agent(tree, Agent(id="clerk"))
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        switch = pool.submit(switch_slowly)
        is_held.wait(15)
        sync = pool.submit(admin.api.post, "harnesses/pack/sync/", json={})
        if connection.vendor == "postgresql":
            eventually(someone_waits_for_a_lock)
        may_go_on.set()

    switch.result()
    ok(sync.result())
    assert (chat.read()["agent"], Agent.objects.filter(id="leaving").exists()) == ("clerk", False)
