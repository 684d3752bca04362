"""Run the official MCP conformance suite against primer, as a client and as a server. It needs Node.js 22."""

import os
import re
import subprocess
import sys

import httpx
from starlette.requests import Request
from starlette.responses import Response

from tests.support.mcp.remote import serving
from tests.support.model_server import ModelServer
from tests.support.stack import Stack

SUITE = ["npx", "--yes", "@modelcontextprotocol/conformance@0.1.16"]


def scenarios(side):
    listed = subprocess.run([*SUITE, "list", f"--{side}"], capture_output=True, text=True, check=True).stdout
    return [name for name in re.findall(r"- (\S+)", listed) if not sys.argv[1:] or name in sys.argv[1:]]


def run(side, scenario, *options, **env):
    command = [*SUITE, side, "--scenario", scenario, *options]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
    print(f"{side} {scenario}: {'FAILED' if done.returncode else 'passed'}", flush=True)
    if sys.argv[1:]:
        print(done.stdout, done.stderr)


def adding_token(url, token):
    """The suite cannot send one itself."""

    async def app(scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            headers = dict(request.headers) | {"authorization": f"Bearer {token}"}
            async with httpx.AsyncClient(trust_env=False) as client:
                answer = await client.request(
                    request.method, f"{url}/mcp", headers=headers, content=await request.body()
                )
            await Response(answer.content, answer.status_code, dict(answer.headers))(scope, receive, send)

    return app


with Stack(workers=0) as stack:
    models, token = (
        [{"name": "fake", "context_window": 100_000}],
        stack.admin.api.headers["Authorization"].removeprefix("Bearer "),
    )
    stack.admin.create("providers/", id="lab", kind="openai_compatible", base_url=ModelServer().url, models=models)
    for name in scenarios("client"):
        command = f"{sys.executable} -m tests.conformance.client"
        run("client", name, "--command", command, PRIMER_TEST_URL=stack.url, PRIMER_TEST_TOKEN=token)
    with serving(lambda origin: adding_token(stack.url, token)) as origin:
        for name in scenarios("server"):
            run("server", name, "--url", f"{origin}/mcp")
