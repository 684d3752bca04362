"""A paced model in a process of its own. Each token is the time at which it was sent.

The last user message is a JSON plan: `rounds` calls of `tool`, one a step, then `tokens` tokens, `gap` seconds apart.
"""

import asyncio
import json
import sys
import time

from aiohttp import web

from tests.benchmarks.rig.formats import format_at
from tests.support.stack import Process, free_port

CLOCK = "system__current_time"


def plan(tokens=1, gap=0, rounds=0, tool=CLOCK):
    return json.dumps({"tokens": tokens, "gap": gap, "rounds": rounds, "tool": tool})


def start_model(stack):
    port = free_port()
    stack.own(Process([sys.executable, "-um", __name__, str(port)], stack.folder / "model.log", "Running on")).start()
    return f"http://127.0.0.1:{port}/v1"


async def complete(request):
    body, wire = await request.json(), format_at(request.path)
    turns = json.dumps(body.get("messages") or body.get("input") or body["contents"])
    plan_at = turns.rindex('"{\\"tokens')
    wanted = json.loads(json.JSONDecoder().raw_decode(turns, plan_at)[0])
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    if turns.count(wire.result_mark, plan_at) < wanted["rounds"]:
        await response.write_eof(wire.opening + wire.call(wanted["tool"]))
        return response
    await response.write(wire.opening + wire.before_text)
    for _ in range(wanted["tokens"]):
        await response.write(wire.token.replace(b"TOKEN", b"%.6f " % time.monotonic()))
        await asyncio.sleep(wanted["gap"])
    await response.write_eof(wire.ending)
    return response


if __name__ == "__main__":
    app = web.Application(client_max_size=2**28)
    app.router.add_post("/{path:.*}", complete)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=4096, access_log=None)
