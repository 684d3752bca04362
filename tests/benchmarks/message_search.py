"""Searching a million messages beside ten thousand, all of one user, on each database."""

import random
import sqlite3
import statistics
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate

import httpx
import psycopg

from tests.benchmarks.pages import chat_once
from tests.benchmarks.rig.gauges import median_ms
from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import prepare
from tests.support.stack import Stack, log_in

FEW, MANY = 10_000, 1_000_000
MESSAGES_PER_CHAT, WORDS_PER_MESSAGE, VOCABULARY = 20, 20, 50_000
# The rare word is in five chats at both sizes, the middling one in one chat of twenty, and the common one in all.
QUERIES = {"rare": "zrare", "middling": "zmiddling", "common": "zcommon", "common and rare": "zcommon zrare"}
QUERIES |= {"no hit": "znothing"}

chance = random.Random(1)
WORDS = ["".join(chance.choices("abcdefghijklmnopqrstuvwxy", k=chance.randint(3, 9))) for _ in range(VOCABULARY)]
# As in any language, a word's frequency falls with its rank.
WEIGHTS = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def connect(stack):
    if stack.workers:
        return psycopg.connect(stack.postgres.url)
    (path,) = (stack.folder / "data").glob("*.sqlite3")
    return sqlite3.connect(path, timeout=60)


def copy_first_row(database, table, changes):
    cursor = database.execute(f"SELECT * FROM {table} LIMIT 1")
    first = dict(zip((column[0] for column in cursor.description), cursor.fetchone(), strict=True))
    if table == "runs_message":
        del first["id"]
    rows, names = (list((first | change).values()) for change in changes), ", ".join(first)
    if isinstance(database, sqlite3.Connection):
        database.executemany(f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(first))})", rows)
        return
    with database.cursor().copy(f"COPY {table} ({names}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def messages_of(numbers):
    for number in numbers:
        for seq in range(1, MESSAGES_PER_CHAT + 1):
            words = [*chance.choices(WORDS, cum_weights=WEIGHTS, k=WORDS_PER_MESSAGE - 1), "zcommon"]
            words += ["zrare"] * (seq == 3 and number < 500 and number % 100 == 50)
            words += ["zmiddling"] * (seq == 5 and number % 20 == 0)
            yield {"transcript_id": f"chat-{number}", "seq": seq, "content": " ".join(words)}


def add_messages(stack, count):
    """As an upgrade finds them, in no index. Returns the seconds until all are indexed."""
    numbers, now = range(count // MESSAGES_PER_CHAT), datetime.now(UTC).replace(tzinfo=None)
    fields = {"last_seq": MESSAGES_PER_CHAT, "indexed_seq": -1, "newest_run_id": ""}
    with closing(connect(stack)) as database:
        times = ({"id": f"chat-{n}", "updated_at": str(now - timedelta(minutes=n + 1))} | fields for n in numbers)
        copy_first_row(database, "runs_transcript", times)
        copy_first_row(database, "chats_chat", ({"transcript_id": f"chat-{n}", "title": "A chat"} for n in numbers))
        copy_first_row(database, "runs_message", messages_of(numbers))
        database.commit()
        began = time.monotonic()
        while database.execute("SELECT count(*) FROM runs_transcript WHERE indexed_seq < last_seq").fetchone()[0]:
            database.commit()
            stack.admin.api.get("chats/?search=znothing")
    seconds = time.monotonic() - began
    if stack.workers:
        stack.postgres.query("VACUUM ANALYZE")
    return seconds


def loads_on(cleanup, workers, messages):
    """The requests to time on a new install of that size, and the seconds that indexing it took."""
    stack = cleanup.enter_context(Stack(workers=workers))
    browser = cleanup.enter_context(httpx.Client(base_url=stack.url, timeout=70, trust_env=False))
    prepare(stack)
    chat_once(stack.admin, plan(20))
    log_in(browser)
    seconds, loads = add_messages(stack, messages), {"page, no search": partial(browser.get, "chats/")}
    for name, query in QUERIES.items():
        loads[f"API, {name}"] = search = partial(stack.admin.api.get, "chats/", params={"search": query, "limit": 20})
        assert len(search().json()["results"]) == (0 if name == "no hit" else 5 if "rare" in name else 20), name
        loads[f"page, {name}"] = partial(browser.get, "chats/", params={"q": query})
    return loads, seconds


def measure_on(database, workers):
    with ExitStack() as cleanup:
        (many, seconds), (few, _) = (loads_on(cleanup, workers, size) for size in (MANY, FEW))
        figures = {f"{database}, seconds to index": seconds}
        for name in few:
            # In turns, so that other work on the machine slows both alike.
            pairs = [(median_ms([few[name]]), median_ms([many[name]])) for _ in range(31)]
            few_ms, many_ms = map(statistics.median, zip(*pairs, strict=True))
            figures[f"{database}, {name}"] = {"few_ms": few_ms, "ratio": many_ms / few_ms}
    return figures


def measure():
    return measure_on("SQLite", 0) | measure_on("PostgreSQL", 1)
