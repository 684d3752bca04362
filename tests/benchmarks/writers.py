"""On SQLite, what one user's 200 messages, posted eight at a time, do to another user's turn."""

import asyncio
from statistics import median

from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import Chat, connect, prepare, timed
from tests.support.stack import Stack

POSTERS, MESSAGES = 8, 200


async def post(stack, http):
    url, headers = f"{stack.url}/api/v1/chats/", {"Authorization": f"Bearer {stack.admin.token}"}
    for _ in range(MESSAGES // POSTERS):
        async with http.post(url, json={"agent": "paced"}, headers=headers) as response:
            chat = await response.json()
        async with http.post(f"{url}{chat['id']}/messages/", json={"content": plan()}, headers=headers) as response:
            assert response.status == 202


async def compare(stack):
    async with connect() as http:
        chat = await Chat.open(http, stack.client("bystander", "member"))
        calm = median([(await timed(chat)).whole for _ in range(20)])
        flood, turns = asyncio.gather(*(post(stack, http) for _ in range(POSTERS))), []
        while not flood.done():
            turns.append((await timed(chat)).whole)
        await flood
    return {
        "calm_turn_ms": calm * 1000,
        "turns_during_flood": len(turns),
        "median_over_calm": median(turns) / calm,
        "slowest_over_calm": max(turns) / calm,
        "slowest_turn_ms": max(turns) * 1000,
    }


def measure():
    with Stack(workers=0) as stack:
        prepare(stack)
        return asyncio.run(compare(stack))
