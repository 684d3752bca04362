"""MCP servers that misbehave: ten calls on one that hangs at start-up, and a call that prints 30,000 stray lines."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.mcp import OddServer
from tests.support.model_server import ModelServer, call, play
from tests.support.stack import Stack


def seconds_for(admin, tool, turns=1):
    """Until that many turns, each with one call, have all ended."""
    began = time.monotonic()
    for run in [admin.create("sessions/", agent="helper", input=play(call(tool)))["run"] for _ in range(turns)]:
        while admin.api.get(f"runs/{run}/", params={"wait": 30}).json()["status"] in ("queued", "running"):
            pass
    return time.monotonic() - began


def measure():
    with Stack(workers=0) as stack, TemporaryDirectory() as folder:
        admin, odd = stack.admin, OddServer(Path(folder))
        odd.register(admin, timeout_seconds=6)
        models = [{"name": "fake", "context_window": 100_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=ModelServer().url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake", tools=["odd__plain", "odd__die"])

        quiet = median(seconds_for(admin, "odd__plain") for _ in range(5))
        odd.script(noise="\n".join(["debug: working"] * 30_000))
        noisy = median(seconds_for(admin, "odd__plain") for _ in range(5))

        odd.script()
        seconds_for(admin, "odd__die")
        (odd.folder / "hold").touch()
        one, ten = seconds_for(admin, "odd__plain"), seconds_for(admin, "odd__plain", turns=10)
    return {
        "quiet_turn_ms": quiet * 1000,
        "noisy_over_quiet": noisy / quiet,
        "one_hung_s": one,
        "ten_over_one": ten / one,
    }
