"""Pages on a million messages, 100,000 runs and 5,000 agents, beside a database that just fills them."""

from functools import partial

import httpx

from tests.benchmarks.rig.copies import lengthen_chat, multiply_conversations
from tests.benchmarks.rig.gauges import median_ms
from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import prepare
from tests.support.stack import Stack, log_in

PAGE, COPIES, AGENTS = 50, 500, 5_000
CONSOLE = ["", "inbox/", "inbox/history/", "chats/", "sessions/", "runs/", "agents/", "agents/paced/", "workspaces/"]
API = ["agents/", "chats/", "sessions/", "runs/", "inbox/", "inbox/?status=open"]


def settle(client, run_id):
    return client.api.get(f"runs/{run_id}/", params={"wait": 60}).json()


def chat_once(client, content, agent="paced"):
    chat = client.create("chats/", agent=agent)["id"]
    run = client.api.post(f"chats/{chat}/messages/", json={"content": content}).json()["run"]["id"]
    return chat, settle(client, run)["id"]


def add_agents(client, count):
    for _ in range(count):
        client.create("agents/", provider="paced", model="paced", description="Answers questions about orders")


def fill_pages(client):
    add_agents(client, PAGE)
    for _ in range(PAGE):
        chat_once(client, plan(20, rounds=8))
        settle(client, client.create("sessions/", agent="paced", input=plan(20, rounds=8))["run"])
    client.create("policies/", toolset="system", tool="current_time", otherwise="ask")
    for number in range(PAGE * 2):
        _, run = chat_once(client, plan(rounds=1))
        if number % 2:
            client.api.post(f"runs/{run}/cancel/")


def times(stack, browser, chat_length):
    chat, run = chat_once(stack.admin, plan(20))
    lengthen_chat(stack.postgres, chat, chat_length)
    pages = {f"/{path}": partial(browser.get, path) for path in CONSOLE}
    pages |= {"/chats/ID/": partial(browser.get, f"chats/{chat}/"), "/runs/ID/": partial(browser.get, f"runs/{run}/")}
    pages |= {
        f"/api/v1/{path}": partial(stack.admin.api.get, httpx.URL(path).copy_add_param("limit", PAGE)) for path in API
    }
    return {name: median_ms([load] * 21) for name, load in pages.items()}


def measure():
    with Stack(workers=1) as stack:
        prepare(stack)
        fill_pages(stack.admin)
        with httpx.Client(base_url=stack.url, timeout=70, trust_env=False) as browser:
            log_in(browser)
            small = times(stack, browser, chat_length=100)
            multiply_conversations(stack.postgres, COPIES)
            add_agents(stack.admin, AGENTS - PAGE)
            stack.postgres.query("ANALYZE")
            large = times(stack, browser, chat_length=20_000)
        tables = ("runs_message", "runs_run", "agents_agent")
        rows = {table: stack.postgres.query(f"SELECT count(*) FROM {table}")[0][0] for table in tables}
    return rows | {page: {"small_ms": small[page], "ratio": large[page] / small[page]} for page in small}
