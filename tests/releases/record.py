"""Record what this release stores, for every later one to open: python -m tests.releases.record

Run it once for each release that changes the schema. Never record an earlier release again.
"""

import json
import tarfile
from importlib.metadata import version
from pathlib import Path

from tests.support.mcp import HttpShop
from tests.support.model_server import ModelServer, call, play
from tests.support.stack import Stack

LISTS = "providers agents toolsets policies graphs triggers bridges budgets checks users workspaces chats sessions runs"
ASK_THE_TIME = play(call("system__current_time"), "It is late.")
GRAPH = {
    "start": "ask",
    "nodes": [
        {"id": "ask", "kind": "approval", "message": "Go on with {{ input }}?"},
        {"id": "say", "kind": "agent", "agent": "helper", "input": "{{ input }}"},
    ],
    "edges": [{"from": "ask", "to": "say"}],
    "output": "{{ nodes.say.output }}",
}


def define(admin, model_url, shop):
    models = [{"name": "fake", "context_window": 100_000}]
    admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_url, api_key="sk-kept", models=models)
    shop.register(admin, headers={"X-Key": "kept-too"})
    admin.create("agents/", id="clerk", provider="lab", model="fake", tools=["system__current_time"])
    tools = ["shop__order_status", "system__invoke_agent", "workspace__write"]
    admin.create("agents/", id="helper", provider="lab", model="fake", tools=tools, system_prompt=["Grüße", "世界"])
    admin.api.patch("agents/helper/", json={"temperature": 0}).raise_for_status()
    admin.create("policies/", toolset="system", tool="current_time", otherwise="ask")
    admin.create("graphs/", id="flow", **GRAPH)
    admin.create("triggers/", id="hook", kind="webhook", secret="hook-secret", graph="flow", input="{{ body }}")
    admin.create("triggers/", id="daily", kind="schedule", cron="0 8 * * *", agent="helper", input="Go", enabled=False)
    admin.create("bridges/", id="out", kind="webhook", url=model_url, secret="bridge-secret", enabled=False)
    admin.create("budgets/", id="cap", scope="tree", max_tokens=10**6)
    admin.create("checks/", agent="helper", messages=[{"role": "user", "content": "Hi"}], conditions=["output != ''"])


def work(admin):
    """Returns more paths to read."""

    def wait(run):
        return admin.api.get(f"runs/{run}/", params={"wait": 30}).json()["id"]

    def say(content, **fields):
        return wait(admin.api.post(messages, json={"content": content, **fields}).json()["run"]["id"])

    chat = admin.create("chats/", agent="helper")["id"]
    messages = f"chats/{chat}/messages/"
    attachment = admin.api.post(f"chats/{chat}/attachments/", files={"file": ("order.txt", b"Order A17")}).json()["id"]
    runs = [say(play(call("shop__order_status", order="A17"), "Shipped."))]
    runs.append(say("Read this.", attachments=[attachment]))
    runs.append(say(play(call("system__invoke_agent", agent_id="clerk", prompt=ASK_THE_TIME), "The clerk has spoken.")))
    admin.create("workspaces/", id="desk")
    write = play(call("workspace__write", path="notes/a.txt", content="kept"), "Written.")
    runs.append(wait(admin.create("sessions/", agent="helper", workspace="desk", input=write)["run"]))
    runs.append(wait(admin.create("sessions/", graph="flow", input="the plan")["run"]))
    files = [f"attachments/{attachment}/", "workspaces/desk/files/notes/a.txt"]
    return [messages, "agents/helper/versions/", "inbox/", *files, *(f"runs/{run}/" for run in runs)]


def answer(client, path):
    response = client.api.get(path).raise_for_status()
    return response.json() if response.headers["Content-Type"] == "application/json" else response.text


def routes(client):
    paths = client.api.get("schema/", params={"format": "json"}).json()["paths"]
    return sorted(f"{method} {path}" for path, methods in paths.items() for method in methods)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    (release := Path(__file__).with_name(version("primer"))).mkdir()
    with Stack(workers=0) as stack, HttpShop(stack.folder) as shop:
        define(stack.admin, ModelServer().url, shop)
        paths = [*work(stack.admin), *(f"{name}/" for name in LISTS.split())]
        answers = {path: answer(stack.admin, path) for path in paths}
        recorded = {"token": stack.admin.token, "routes": routes(stack.admin), "answers": answers}
        (release / "recorded.json").write_text(json.dumps(recorded, indent=1, ensure_ascii=False) + "\n")
        stack.primer("backup", release / "backup.tar.gz")
        stack.server.terminate()
        stack.server.exit_status()
        with tarfile.open(release / "data.tar.gz", "w:gz") as archive:
            archive.add(stack.folder / "data", "data", filter=anonymous)
