"""A search through the API in 200,000 made-up passages, beside a bare NumPy scan of their vectors."""

import sqlite3
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from agents.knowledge.retrieval.segments import as_stored
from agents.knowledge.retrieval.terms import STORED, number_of
from tests.benchmarks.indexing import MODEL
from tests.benchmarks.rig.gauges import median_ms, megabytes
from tests.support.knowledge import Shelf
from tests.support.stack import Stack

PASSAGES, DOCUMENTS, WIDTH, WORDS = 200_000, 400, 384, 200
VOCABULARY = np.array([number_of(f"w{rank}") for rank in range(100_000)], np.uint32)
INSERT = "INSERT INTO knowledge_passage (edition_id, page, start, heading, text, terms, vector) VALUES (?,1,0,'',?,?,?)"


def ranks(random, count):
    """As frequent as the words of a language."""
    return (len(VOCABULARY) ** random.random(count)).astype(int)


def rows(random, vectors):
    for number, vector in enumerate(vectors):
        words, counts = np.unique(ranks(random, WORDS), return_counts=True)
        terms = np.rec.fromarrays([VOCABULARY[words], counts], dtype=STORED).tobytes()
        yield number * DOCUMENTS // PASSAGES + 1, "word " * WORDS, terms, as_stored(vector)


def scan_ms(vectors):
    began = time.perf_counter()
    np.argpartition(-(vectors @ vectors[0]), 10)
    return (time.perf_counter() - began) * 1000


def measure():
    random = np.random.default_rng(1)
    vectors = random.standard_normal((PASSAGES, WIDTH), np.float32)
    with Stack(workers=0, PRIMER_SEARCH_MODEL=MODEL) as stack:
        (shelf := Shelf(stack.admin)).put({f"{number}.txt": "Text" for number in range(DOCUMENTS)})
        (file,) = Path(stack.env["PRIMER_DATA_DIR"]).glob("*.sqlite3")
        stack.server.terminate()
        stack.server.exit_status()
        with closing(sqlite3.connect(file)) as database, database:
            database.executemany(INSERT, rows(random, vectors))
        stack.revive()
        queries = [" ".join(f"w{rank}" for rank in ranks(random, 8)) for _ in range(42)]
        first, *later = (partial(shelf.api.get, f"{shelf.path}search/", params={"q": each}) for each in queries)
        first_ms, search_ms, memory = median_ms([first]), median_ms(later), megabytes(stack.server)
    scan = median(scan_ms(vectors) for _ in range(21))
    return {
        "first_search_ms": first_ms,
        "search_ms": search_ms,
        "scan_ms": scan,
        "ratio": search_ms / scan,
        "megabytes": memory,
    }
