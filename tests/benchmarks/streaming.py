"""One user's waits and the cost of 100 streams, beside the model called directly."""

import asyncio
from statistics import median

from tests.benchmarks.rig.gauges import cpu_seconds
from tests.benchmarks.rig.talking import Chat, Direct, connect, p99_lag, prepare, timed
from tests.support.stack import Stack

STREAMS, TOKENS, GAP, ROUNDS = 100, 300, 0.02, 20
SETUPS = {"scaled_out": (1, "openai_compatible"), "embedded": (0, "openai_compatible")}
SETUPS |= {kind: (1, kind) for kind in ("anthropic", "openai", "gemini")}


async def new_chat_ms(open_chat):
    return median([(await timed(await open_chat(), 5)).first_token for _ in range(35)][5:]) * 1000


async def all_at_once(chats):
    timings = await asyncio.gather(*(timed(chat, TOKENS, gap=GAP) for chat in chats))
    return p99_lag(timings) * 1000, max(timing.whole for timing in timings)


async def compare(stack, servers, model_url):
    async with connect() as http:

        def open_chat():
            return Chat.open(http, stack.admin)

        async def open_direct():
            return Direct(http, model_url)

        first, first_direct = await new_chat_ms(open_chat), await new_chat_ms(open_direct)
        turns = [await timed(await open_chat(), rounds=ROUNDS) for _ in range(5)]
        chats = [await open_chat() for _ in range(STREAMS)]
        cpu_before = cpu_seconds(*servers)
        lag, seconds = await all_at_once(chats)
        cpu = cpu_seconds(*servers) - cpu_before
        lag_direct, seconds_direct = await all_at_once([Direct(http, model_url)] * STREAMS)
    return {
        "first_token_ms": first,
        "first_token_ms_direct": first_direct,
        "tool_round_ms": median(turn.whole for turn in turns) / (ROUNDS + 1) * 1000,
        "cpu_us_per_token": cpu / (STREAMS * TOKENS) * 10**6,
        "p99_lag_ms": lag,
        "p99_lag_ms_direct": lag_direct,
        "time_over_direct": seconds / seconds_direct,
    }


def measure():
    figures = {}
    for name, (workers, kind) in SETUPS.items():
        with Stack(workers=workers, durable=True) as stack:
            servers = list(stack.processes)
            figures[name] = asyncio.run(compare(stack, servers, prepare(stack, kind)))
    return figures
