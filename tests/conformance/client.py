"""What the conformance suite runs for each client scenario: an admin adds its server to primer, and uses each tool."""

import json
import os
import sys

import httpx

from tests.support.model_server import call, play
from tests.support.stack import Client, log_in

MAX_SIGN_INS = 3
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
NAME = SCENARIO.replace("/", "-").replace("_", "-")
admin = Client(os.environ["PRIMER_TEST_URL"], os.environ["PRIMER_TEST_TOKEN"])


def ok(response):
    return response.raise_for_status().json()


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
    succeeded = all(use(agent["id"], tool) for tool in tools)
    admin.api.delete(f"agents/{agent['id']}/")
    return succeeded


def use(agent, tool):
    content = play(call(tool["id"], **dict.fromkeys(tool["input_schema"].get("required", ()), 2)))
    run_id = admin.create("sessions/", agent=agent, input=content)["run"]
    while (run := ok(admin.api.get(f"runs/{run_id}/", params={"wait": 30})))["ended_at"] is None:
        for form in ok(admin.api.get("inbox/", params={"status": "open", "run": run_id}))["results"]:
            ok(admin.api.post(f"inbox/{form['id']}/decide/", json={"decision": "approve"}))
    return run["tool_calls"][0]["status"] == "succeeded"


try:
    toolset = add_server(sys.argv[1])
    for _ in range(MAX_SIGN_INS):
        if (not toolset["problem"] and use_tools()) or not SCENARIO.startswith("auth/"):
            break
        toolset = sign_in()
finally:
    # The suite ends only once primer has closed its connection.
    admin.api.delete(f"toolsets/{NAME}/")
