"""A worker after 1,000 users have each called an MCP server with a key of their own, beside after 100."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.benchmarks.rig.gauges import megabytes
from tests.support.lab import Conversation, ok
from tests.support.mcp import HttpShop
from tests.support.model_server import ModelServer, call, play
from tests.support.stack import Client, Stack

FEW, MANY = 100, 1_000
MAKE_USERS = f"""
from primer_site.core.accounts.tokens import issue_token
from primer_site.core.models import User
for number in range({MANY}):
    print("token", issue_token(User.objects.create_user(f"user{{number}}"), "benchmark", actor=None))
"""


def use(stack, token):
    person = Client(stack.url, token)
    with person.api:
        ok(person.api.put("me/connections/shop/", json={"headers": {"X-Key": token[::-1]}}))
        chat = Conversation(person, "chats", person.create("chats/", agent="helper")["id"])
        assert chat.say(play(call("shop__order_status", order="A1")))["tool_calls"][0]["status"] == "succeeded"


def after(stack, tokens):
    began, (worker,) = time.perf_counter(), stack.workers
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda token: use(stack, token), tokens))
    each_ms = (time.perf_counter() - began) * 1000 / len(tokens)
    return {"mb": megabytes(worker), "open_files": psutil.Process(worker.pid).num_fds(), "ms_a_user": each_ms}


def measure():
    with Stack(workers=1) as stack, HttpShop(stack.folder) as shop:
        create, models = stack.admin.create, [{"name": "fake", "context_window": 100_000}]
        create("providers/", id="lab", kind="openai_compatible", base_url=ModelServer().url, models=models)
        create("toolsets/", id="shop", **shop.toolset, credentials="per_user", user_secrets=["X-Key"])
        create("agents/", id="helper", provider="lab", model="fake", tools=["shop__order_status"])
        shell = [sys.executable, "manage.py", "shell", "--command", MAKE_USERS]
        printed = subprocess.run(shell, env=stack.env, check=True, capture_output=True, text=True).stdout.splitlines()
        tokens = [line.split()[1] for line in printed if line.startswith("token ")]
        few, many = after(stack, tokens[:FEW]), after(stack, tokens[FEW:])
    return {name: {"few": few[name], "ratio": many[name] / few[name]} for name in few}
