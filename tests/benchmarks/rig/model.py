"""A paced model in a process of its own. Each token is the time at which it was sent.

The last user message is a JSON plan: `rounds` calls of `tool`, one a step, then `tokens` tokens, `gap` seconds apart.
"""

import asyncio
import json
import sys
import time

from aiohttp import web

from tests.support.stack import Process, free_port

CLOCK = "system__current_time"


def plan(tokens=1, gap=0, rounds=0, tool=CLOCK):
    return json.dumps({"tokens": tokens, "gap": gap, "rounds": rounds, "tool": tool})


def start_model(stack):
    port = free_port()
    stack.own(Process([sys.executable, "-um", __name__, str(port)], stack.folder / "model.log", "Running on")).start()
    return f"http://127.0.0.1:{port}/v1"


def event(delta, finish=None):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "paced", "choices": choices}
    return f"data: {json.dumps(chunk)}\n\n".encode()


async def complete(request):
    messages = (await request.json())["messages"]
    asked_at = max(index for index, message in enumerate(messages) if message["role"] == "user")
    wanted = json.loads(messages[asked_at]["content"])
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    if sum(message["role"] == "tool" for message in messages[asked_at:]) < wanted["rounds"]:
        call = {"index": 0, "id": "call", "type": "function", "function": {"name": wanted["tool"], "arguments": "{}"}}
        await response.write(event({"tool_calls": [call]}, "tool_calls"))
    else:
        for _ in range(wanted["tokens"]):
            await response.write(event({"content": f"{time.monotonic():.6f} "}))
            await asyncio.sleep(wanted["gap"])
        await response.write(event({}, "stop"))
    await response.write_eof(b"data: [DONE]\n\n")
    return response


if __name__ == "__main__":
    app = web.Application(client_max_size=2**28)
    # Azure has the deployment's name in the path.
    app.router.add_post("/v1{deployment:.*}/chat/completions", complete)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=4096, access_log=None)
