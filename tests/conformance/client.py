"""What the conformance suite runs for each client scenario: an admin adds its server to primer, and uses each tool."""

import json
import os
import sys

import httpx

from tests.support.lab import Conversation, decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.stack import Client, log_in
from tests.support.waiting import eventually

MOST_SIGN_INS = 3
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
NAME = SCENARIO.replace("/", "-").replace("_", "-")
admin = Client(os.environ["PRIMER_TEST_URL"], os.environ["PRIMER_TEST_TOKEN"])


def add_server(url):
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    client = {f"oauth_{name}": given[name] for name in ("client_id", "client_secret") if name in given}
    grant = {"oauth_grant": "client_credentials"} if "client-credentials" in SCENARIO else {}
    return admin.create("toolsets/", id=NAME, kind="mcp_http", url=url, **client, **grant)


def sign_in():
    with httpx.Client(base_url=os.environ["PRIMER_TEST_URL"], trust_env=False, timeout=30) as browser:
        log_in(browser)
        browser.get(ok(admin.api.post(f"toolsets/{NAME}/connect/"))["url"], follow_redirects=True).raise_for_status()
    return ok(admin.api.post(f"toolsets/{NAME}/refresh/"))


def use_tools():
    """Whether each call succeeded."""
    tools = ok(admin.api.get("tools/", params={"toolset": NAME}))["results"]
    agent = admin.create("agents/", provider="lab", model="fake", tools=[tool["id"] for tool in tools])
    return all(use(agent["id"], tool) for tool in tools)


def use(agent, tool):
    chat = Conversation(admin, "chats", admin.create("chats/", agent=agent)["id"])
    run = chat.say(play(call(tool["id"], **dict.fromkeys(tool["input_schema"].get("required", ()), 2))))["id"]
    for form in open_items(admin, run):
        ok(decide(admin, form))
    eventually(lambda: settled(admin, run)["status"] == "completed")
    return settled(admin, run)["tool_calls"][0]["status"] == "succeeded"


toolset = add_server(sys.argv[1])
for _ in range(MOST_SIGN_INS):
    if (not toolset["problem"] and use_tools()) or not SCENARIO.startswith("auth/"):
        break
    toolset = sign_in()
