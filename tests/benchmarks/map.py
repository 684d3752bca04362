"""How a map's time grows with its items."""

import statistics
import time

from tests.support.stack import Stack

FEW, MANY, ROUNDS = 100, 1_000, 3
MAX_RATIO = 12
CLOCK = {"kind": "tool", "tool": "system__current_time", "arguments": {"timezone": "{{ item }}"}}


def seconds_for(client, count):
    began = time.perf_counter()
    run = {"id": client.create("sessions/", graph="clocks", input=["UTC"] * count)["run"], "status": "queued"}
    while run["status"] in ("queued", "running", "waiting"):
        run = client.api.get(f"runs/{run['id']}/", params={"wait": 60}).json()
    assert run["status"] == "completed" and len(run["output"]) == count, run["error"]
    return time.perf_counter() - began


def measure():
    with Stack(workers=0) as stack:
        nodes = [{"id": "all", "kind": "map", "over": "input", "node": CLOCK}]
        stack.admin.create("graphs/", id="clocks", start="all", nodes=nodes, output="{{ nodes.all.output }}")
        seconds_for(stack.admin, FEW)  # Warms the server up.
        rounds = [(seconds_for(stack.admin, FEW), seconds_for(stack.admin, MANY)) for _ in range(ROUNDS)]
    few, many = map(statistics.median, zip(*rounds, strict=True))
    return {"seconds_for_100": few, "seconds_for_1000": many, "ratio": many / few, "most_ratio": MAX_RATIO}
