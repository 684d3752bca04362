"""What 10,000 parked runs cost, beside ten."""

import time
from functools import partial

from tests.benchmarks.rig import gauges
from tests.benchmarks.rig.copies import multiply_conversations
from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import prepare
from tests.support.stack import Stack
from tests.support.waiting import eventually

FEW, MANY, IDLE_SECONDS, DECISIONS = 10, 10_000, 20, 30
UNINDEXED = "SELECT 1 FROM runs_transcript WHERE indexed_seq < last_seq LIMIT 1"


def park(client):
    chat = client.create("chats/", agent="paced")["id"]
    run = client.api.post(f"chats/{chat}/messages/", json={"content": plan(rounds=1)}).json()["run"]["id"]
    assert client.api.get(f"runs/{run}/", params={"wait": 30}).json()["status"] == "parked"
    return client.api.get("inbox/", params={"run": run}).json()["results"][0]["id"]


def costs(stack, servers):
    decide = partial(stack.admin.api.post, json={"decision": "approve"})
    decision = gauges.median_ms(partial(decide, f"inbox/{park(stack.admin)}/decide/") for _ in range(DECISIONS))
    # New chats are indexed for search once, which is no cost of waiting.
    eventually(lambda: not stack.postgres.query(UNINDEXED), 300)
    time.sleep(1)
    before = gauges.cpu_seconds(*servers)
    time.sleep(IDLE_SECONDS)
    return {
        "idle_cpu_percent": (gauges.cpu_seconds(*servers) - before) / IDLE_SECONDS * 100,
        "parked": stack.postgres.query("SELECT count(*) FROM runs_inboxitem WHERE status = 'open'")[0][0],
        "decision_ms": decision,
        "worker_threads": gauges.threads(stack.workers[0]),
        "database_connections": gauges.connections(stack),
    }


def measure():
    with Stack(workers=1, durable=True) as stack:
        servers = list(stack.processes)
        prepare(stack)
        stack.admin.create("policies/", toolset="system", tool="current_time", otherwise="ask")
        for _ in range(FEW):
            park(stack.admin)
        few = costs(stack, servers)
        multiply_conversations(stack.postgres, MANY // FEW)
        many = costs(stack, servers)
    return {"few": few, "many": many, "decision_ratio": many["decision_ms"] / few["decision_ms"]}
