"""Indexing and searching a labelled corpus with the built-in model, on each database.

PRIMER_TEST_CORPUS is a folder with `corpus.jsonl.gz` (id, title, text) and `queries.jsonl.gz` (query, relevant).
"""

import asyncio
import gzip
import json
import math
import os
import time
from pathlib import Path
from statistics import mean, median

from agents.knowledge.retrieval.splitting import read_and_split
from tests.benchmarks.rig.gauges import megabytes
from tests.benchmarks.rig.talking import Chat, connect, prepare
from tests.benchmarks.streaming import first_token
from tests.support.knowledge import Shelf
from tests.support.stack import Stack
from tests.support.waiting import eventually
from toolsets.search.builtin import Network

MODEL = "Xenova/all-MiniLM-L6-v2"


def lines_of(name):
    with gzip.open(Path(os.environ["PRIMER_TEST_CORPUS"], f"{name}.jsonl.gz")) as file:
        return list(map(json.loads, file))


def model_alone(files):
    """Seconds a document, taken from every fifth."""

    network, sample = Network(MODEL), list(files.items())[::5]
    texts = [
        f"{piece.heading}\n{text[piece.start : piece.end]}".strip()
        for name, text in sample
        for piece in read_and_split(name, text.encode())["pieces"]
    ]
    began = time.monotonic()
    for text in texts:
        network.vector_of(text)
    return (time.monotonic() - began) / len(sample)


def index(stack, name, files):
    """The collection, the seconds that a document took, and the worker's most memory."""
    (folder := stack.folder / name).mkdir()
    for path, text in files.items():
        (folder / path).write_text(text)
    shelf, sizes = Shelf(stack.admin, name, source=str(folder)), []
    eventually(lambda: shelf.documents(limit=1))
    began = time.monotonic()
    while not shelf.api.get(shelf.path).json()["synced_at"] or shelf.documents(status="queued", limit=1):
        sizes.append(megabytes((stack.workers or stack.servers)[0]))
        time.sleep(0.5)
    return shelf, (time.monotonic() - began) / len(files), max(sizes)


def ndcg(shelf, query):
    relevant = {f"{each}.md" for each in query["relevant"]}
    ranked = list(dict.fromkeys(hit["document"] for hit in shelf.hits(query["query"], limit=30)))[:10]
    gain = sum(1 / math.log2(rank + 2) for rank, path in enumerate(ranked) if path in relevant)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(relevant), 10)))


async def first_token_ms(stack):
    async with connect() as http:
        chats = [await first_token(lambda: Chat.open(http, stack.admin)) for _ in range(35)]
    return median(each["first_token_ms"] for each in chats[5:])


def on(stack, files, alone):
    prepare(stack)
    Shelf(stack.admin, "warm").put({"a.txt": "This loads the model."})
    _, _, tenth = index(stack, "tenth", dict(list(files.items())[::10]))
    shelf, seconds, whole = index(stack, "whole", files)
    score, quiet = mean(ndcg(shelf, query) for query in lines_of("queries")), asyncio.run(first_token_ms(stack))
    busy = Shelf(stack.admin, "busy", source=str(stack.folder / "tenth"))
    eventually(lambda: busy.documents(status="ready", limit=1))
    chat = asyncio.run(first_token_ms(stack)) / quiet
    return {
        "ndcg_at_10": score,
        "over_model": seconds / alone,
        "memory_ratio": whole / tenth,
        "first_token_ratio": chat,
    }


def measure():
    if "PRIMER_TEST_CORPUS" not in os.environ:
        return {"left out": "Set PRIMER_TEST_CORPUS."}
    files = {f"{each['id']}.md": f"# {each['title']}\n\n{each['text']}" for each in lines_of("corpus")}
    figures = {"model_ms_a_document": (alone := model_alone(files)) * 1000}
    for name, workers in (("sqlite", 0), ("postgresql", 1)):
        with Stack(workers=workers, durable=True, PRIMER_SEARCH_MODEL=MODEL) as stack:
            figures[name] = on(stack, files, alone)
    return figures
