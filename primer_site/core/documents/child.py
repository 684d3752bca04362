"""The process in which files are read, so that a bad one can neither stall nor crash a server or a worker."""

import os
import pickle
import resource
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import orjson

from primer_site.core.documents.document import Unreadable, too_large

MEMORY_MB = 1_500
IDLE_SECONDS = 120
OUT_OF_MEMORY = too_large(f"needs more than {MEMORY_MB:,} MB of memory to read")


def serve(parent: Connection) -> None:
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while parent.poll(IDLE_SECONDS):
        function, name, data = pickle.loads(parent.recv_bytes())
        try:
            answer = {"result": function(name, data)}
        except (Unreadable, MemoryError) as error:
            refusal = error if isinstance(error, Unreadable) else OUT_OF_MEMORY
            answer = {"cause": refusal.cause, "code": refusal.code}
        # JSON, since a file might have taken this process over.
        parent.send_bytes(orjson.dumps(answer))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
