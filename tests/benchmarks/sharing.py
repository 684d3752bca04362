"""Two web processes and three workers: how the load spreads, and what one user's flood does to another's chat."""

import asyncio
from statistics import median

from tests.benchmarks.rig.gauges import cpu_seconds
from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import Chat, connect, prepare, timed
from tests.support.stack import Stack

STREAMS, CAPACITY, FLOOD = 90, 100, 1_000
COUNT = "SELECT count(*) FROM runs_run WHERE status = %s"


async def spread(stack, http):
    """Every socket is on the first web process, so the second has no delta to read."""
    chats = [await Chat.open(http, stack.admin) for _ in range(STREAMS)]
    before = [cpu_seconds(server) for server in stack.servers]
    turns = asyncio.gather(*(timed(chat, 300, gap=0.02) for chat in chats))
    await asyncio.sleep(4)
    held = stack.postgres.query(f"{COUNT} GROUP BY worker", "running")
    await turns
    busy, other = (cpu_seconds(server) - was for server, was in zip(stack.servers, before, strict=True))
    return {"streams_on_each_worker": [count for (count,) in held], "other_web_cpu_over_busy": other / busy}


async def first_token_ms(stack, http, client):
    chats = [await Chat.open(http, client, stack.urls[1]) for _ in range(20)]
    return median([(await timed(chat)).first_token for chat in chats]) * 1000


async def compare(stack):
    bystander = stack.client("bystander", "member")
    async with connect() as http:
        figures = await spread(stack, http)
        calm = await first_token_ms(stack, http, bystander)
        for _ in range(FLOOD):
            await asyncio.to_thread(stack.admin.create, "sessions/", agent="paced", input=plan(300, gap=1))
        flooded = await first_token_ms(stack, http, bystander)
    [(queued,)] = stack.postgres.query(COUNT, "queued")
    return figures | {"flood_still_queued": queued, "calm_first_token_ms": calm, "flooded_over_calm": flooded / calm}


def measure():
    with Stack(workers=3, servers=2, durable=True, PRIMER_WORKER_CAPACITY=str(CAPACITY)) as stack:
        prepare(stack)
        return asyncio.run(compare(stack))
