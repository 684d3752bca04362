"""One user's waits and the cost of 100 streams, for each protocol and for the model called directly."""

import asyncio
from functools import partial
from statistics import median

from tests.benchmarks.rig.gauges import cpu_seconds
from tests.benchmarks.rig.model import start_model
from tests.benchmarks.rig.talking import Chat, Direct, connect, define_agent, p99_lag, timed
from tests.support.stack import Stack

STREAMS, TOKENS, GAP, ROUNDS = 100, 300, 0.02, 20
KINDS = ("openai_compatible", "anthropic", "openai", "gemini")


async def first_token(open_chat):
    return {"first_token_ms": (await timed(await open_chat(), 5)).first_token * 1000}


async def tool_round(open_chat):
    return {"tool_round_ms": (await timed(await open_chat(), rounds=ROUNDS)).whole / (ROUNDS + 1) * 1000}


async def all_at_once(servers, open_chat):
    chats = [await open_chat() for _ in range(STREAMS)]
    cpu_before = cpu_seconds(*servers)
    timings = await asyncio.gather(*(timed(chat, TOKENS, gap=GAP) for chat in chats))
    return {
        "cpu_us_per_token": (cpu_seconds(*servers) - cpu_before) / (STREAMS * TOKENS) * 10**6,
        "p99_lag_ms": p99_lag(timings) * 1000,
        "seconds_for_all": max(timing.whole for timing in timings),
    }


async def in_turns(workload, openers, times):
    """Each figure's median, by name. They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: await workload(open_chat) for name, open_chat in openers.items()} for _ in range(times)]
    return {
        name: {figure: median(each[name][figure] for each in rounds) for figure in figures}
        for name, figures in rounds[0].items()
    }


async def compare(stack, kinds):
    servers, model_url = list(stack.processes), start_model(stack)
    for kind in kinds:
        define_agent(stack, kind.replace("_", "-"), kind, model_url)
    async with connect() as http:

        async def open_direct():
            return Direct(http, model_url)

        chats = {kind: partial(Chat.open, http, stack.admin, agent=kind.replace("_", "-")) for kind in kinds}
        with_direct = chats | {"direct": open_direct}
        firsts = await in_turns(first_token, with_direct, 35)
        tool_rounds = await in_turns(tool_round, chats, 15)
        crowds = await in_turns(partial(all_at_once, servers), with_direct, 3)
    del crowds["direct"]["cpu_us_per_token"]
    return {name: firsts[name] | tool_rounds.get(name, {}) | crowds[name] for name in with_direct}


def measure():
    figures = {}
    for setup, workers, kinds in (("scaled_out", 1, KINDS), ("embedded", 0, KINDS[:1])):
        with Stack(workers=workers, durable=True) as stack:
            figures |= {f"{setup} {name}": each for name, each in asyncio.run(compare(stack, kinds)).items()}
    return figures
