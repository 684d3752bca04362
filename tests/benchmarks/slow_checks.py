"""What a step of 128 calls, each of which makes a schema's pattern backtrack, does to another user's turn."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.mcp import OddServer
from tests.support.model_server import ModelServer, play
from tests.support.stack import Stack

SCHEMA = {"type": "object", "properties": {"a": {"pattern": "^(a|aa)+$"}}}
RUNAWAY_STEP = {"calls": [["odd__plain", {"a": "a" * 60 + "!" * number}] for number in range(1, 129)]}


def is_live(person, run, wait):
    return person.api.get(f"runs/{run}/", params={"wait": wait}).json()["status"] in ("queued", "running")


def seconds_for_a_turn(person):
    began, run = time.monotonic(), person.create("sessions/", agent="helper", input="Hello")["run"]
    while is_live(person, run, wait=30):
        pass
    return time.monotonic() - began


def measure():
    with Stack(workers=0) as stack, TemporaryDirectory() as folder:
        admin, bystander = stack.admin, stack.client("bystander", "member")
        OddServer(Path(folder)).script([{"name": "plain", "inputSchema": SCHEMA}]).register(admin)
        models = [{"name": "fake", "context_window": 100_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=ModelServer().url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake", tools=["odd__plain"])
        calm = median(seconds_for_a_turn(bystander) for _ in range(20))
        began, turns = time.monotonic(), []
        runaway = admin.create("sessions/", agent="helper", input=play(RUNAWAY_STEP))["run"]
        while is_live(admin, runaway, wait=0):
            turns.append(seconds_for_a_turn(bystander))
    return {
        "calm_turn_ms": calm * 1000,
        "runaway_step_s": time.monotonic() - began,
        "turns_meanwhile": len(turns),
        "median_over_calm": median(turns) / calm,
        "slowest_over_calm": max(turns) / calm,
    }
