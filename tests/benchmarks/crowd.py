"""One worker holding 1,000 streams at 5 tokens a second."""

import asyncio

from tests.benchmarks.rig import gauges
from tests.benchmarks.rig.talking import Chat, Direct, connect, p99_lag, prepare, timed
from tests.support.stack import Stack

STREAMS, TOKENS, GAP = 1_000, 200, 0.2
RUNNING = "SELECT count(*) FROM runs_run WHERE status = 'running'"


def reading(stack):
    return stack.postgres.query(RUNNING)[0][0], gauges.megabytes(stack.workers[0]), gauges.connections(stack)


async def hold(stack, model_url):
    async with connect() as http:
        chats = [await Chat.open(http, stack.admin) for _ in range(STREAMS)]
        turns = asyncio.gather(*(timed(chat, TOKENS, gap=GAP) for chat in chats))
        readings = []
        while not turns.done():
            readings.append(await asyncio.to_thread(reading, stack))
            await asyncio.wait([turns], timeout=1)
        direct = await asyncio.gather(*(timed(Direct(http, model_url), TOKENS, gap=GAP) for _ in chats))
    streams, megabytes, connections = map(max, zip(*readings, strict=True))
    return {
        "streams_at_once": streams,
        "tokens_received": sum(len(timing.lags) for timing in turns.result()),
        "worker_mb": megabytes,
        "database_connections": connections,
        "p99_lag_ms": p99_lag(turns.result()) * 1000,
        "time_over_direct": max(each.whole for each in turns.result()) / max(each.whole for each in direct),
    }


def measure():
    with Stack(workers=1, durable=True) as stack:
        return asyncio.run(hold(stack, prepare(stack)))
