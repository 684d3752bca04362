"""Memory after 10,000 turns, beside that after 2,000."""

import asyncio

from tests.benchmarks.rig.gauges import megabytes
from tests.benchmarks.rig.talking import Chat, connect, prepare, timed
from tests.support.stack import Stack

CHATS_AT_ONCE, TURNS_IN_CHAT = 10, 10


async def take_turns(stack, turns):
    async def converse(http):
        chat = await Chat.open(http, stack.admin)
        for turn in range(TURNS_IN_CHAT):
            await timed(chat, 20, rounds=int(turn == 0))
        await chat.socket.close()

    async with connect() as http:
        for _ in range(turns // (CHATS_AT_ONCE * TURNS_IN_CHAT)):
            await asyncio.gather(*(converse(http) for _ in range(CHATS_AT_ONCE)))
    return {"web": megabytes(stack.server), "worker": megabytes(stack.workers[0])}


def measure():
    with Stack(workers=1) as stack:
        prepare(stack)
        early, late = asyncio.run(take_turns(stack, 2_000)), asyncio.run(take_turns(stack, 8_000))
    return {name: {"mb": late[name], "ratio": late[name] / early[name]} for name in early}
