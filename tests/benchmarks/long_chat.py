"""The first token in a compacted chat of 100,000 messages, beside one of 100."""

import asyncio
from statistics import median

from tests.benchmarks.rig.copies import lengthen_chat
from tests.benchmarks.rig.talking import Chat, connect, prepare, timed
from tests.support.stack import Stack

SUMMARISE = """
    UPDATE runs_message SET role = 'summary', saw_seq = seq, covers_seq = seq WHERE transcript_id = '{0}' AND seq = {1};
    UPDATE runs_transcript SET summary_seq = {1} WHERE id = '{0}';
    ANALYZE
"""


async def compacted_chat(stack, http, messages):
    await timed(chat := await Chat.open(http, stack.admin))
    await chat.socket.close()
    lengthen_chat(stack.postgres, chat.id, messages)
    stack.postgres.query(SUMMARISE.format(chat.id, messages))
    return await Chat.open(http, stack.admin, chat_id=chat.id)


async def compare(stack):
    async with connect() as http:
        chats = [await compacted_chat(stack, http, messages) for messages in (100, 100_000)]
        rounds = [[(await timed(chat)).first_token for chat in chats] for _ in range(40)]
    short, long = map(median, zip(*rounds, strict=True))
    return {"short_ms": short * 1000, "ratio": long / short}


def measure():
    with Stack(workers=1, durable=True) as stack:
        prepare(stack)
        return asyncio.run(compare(stack))
