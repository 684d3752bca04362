"""Search's first-hit accuracy, and its speed at 10,000 entries."""

import os
import random
import statistics
import time
from pathlib import Path

import django
import numpy as np
import yaml

MODEL = "Xenova/all-MiniLM-L6-v2"
ENTRIES, ROUNDS = 10_000, 5
MAX_RATIO = 2
LABELLED = yaml.safe_load(Path(__file__).with_name("search_queries.yaml").read_text())


class Bench:
    """The worker's own parts, with no database and no loop between them."""

    def __init__(self):
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.support.settings")
        django.setup()
        from toolsets.search import builtin, entries, ranking

        self.network, self.entry, self.ranking = builtin.Network(MODEL), entries.Entry, ranking
        self.labelled = [
            self.entry(kind, name, description)
            for kind, descriptions in LABELLED["entries"].items()
            for name, description in descriptions.items()
        ]

    def embed(self, text):
        vector = self.network.vector_of(text)
        return vector / np.linalg.norm(vector)

    def first_hits(self, queries):
        index = self.ranking.Index(self.labelled)
        vectors = np.array([self.embed(text) for text in index.texts])
        right = dict.fromkeys(["keyword", "meaning", "both"], 0)
        for query, wanted in queries.items():
            similar = self.ranking.similarities(vectors, self.embed(query))
            firsts = {
                "keyword": index.rank(query, None, np.ones(len(index.entries), bool), "", 1),
                "meaning": [self.labelled[similar.argmax()]],
                "both": index.rank(query, similar, np.ones(len(index.entries), bool), "", 1),
            }
            for way, hits in firsts.items():
                right[way] += [hit.id for hit in hits] == [wanted]
        return right | {"of": len(queries)}

    def speed(self):
        """Each entry joins two labelled ones, and its vector is the mean of theirs, which spares embedding 10,000."""
        own = {entry: self.embed(self.ranking.text_of(entry)) for entry in self.labelled}
        pairs = [random.Random(number).sample(self.labelled, 2) for number in range(ENTRIES)]
        entries = [
            self.entry(one.kind, f"{one.id}-{number}", f"{one.description}. {other.description}", "member")
            for number, (one, other) in enumerate(pairs)
        ]
        vectors = np.array([own[one] + own[other] for one, other in pairs])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        began = time.thread_time()
        index = self.ranking.Index(entries)
        building, embedding, ranking = time.thread_time() - began, [], []
        for query in [*LABELLED["held_out"]] * ROUNDS:
            began = time.thread_time()
            vector = self.embed(query)
            embedded = time.thread_time()
            index.rank(query, self.ranking.similarities(vectors, vector), np.ones(len(index.entries), bool), "", 10)
            ranking.append(time.thread_time() - embedded)
            embedding.append(embedded - began)
        embed_ms, rank_ms = (statistics.median(seconds) * 1000 for seconds in (embedding, ranking))
        return {"embed_ms": embed_ms, "rank_ms": rank_ms, "ratio": rank_ms / embed_ms, "build_ms": building * 1000}


def measure():
    bench = Bench()
    return bench.speed() | {"most_ratio": MAX_RATIO, "first_hits": bench.first_hits(LABELLED["held_out"])}
