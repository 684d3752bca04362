"""Record what this release stores, for every later one to open: python -m tests.releases.record

Run it once for each release that changes the schema. Never record an earlier release again.
"""

import json
import subprocess
import tarfile
from importlib.metadata import version
from pathlib import Path

from tests.support.mcp import HttpShop
from tests.support.model_server import ModelServer, call, play
from tests.support.stack import Stack, program
from tests.support.waiting import eventually

LISTS = "providers agents toolsets policies graphs triggers bridges budgets checks users workspaces chats sessions runs"
LISTS += " groups collections skills repositories search-services calls me/memories me/connections"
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
    admin.create("prices/", provider="lab", model="fake", input=2, output=8)
    admin.create("checks/", agent="helper", messages=[{"role": "user", "content": "Hi"}], conditions=["output != ''"])


def leave_a_rejection(admin):
    """Finance has said no, and Legal has yet to answer."""
    status = {"kind": "tool", "tool": "shop__order_status", "arguments": {"order": "A17"}}
    approvers = ("legal", "finance")
    nodes = [{"id": "start", **status}, {"id": "pay", **status}]
    nodes += [{"id": name, "kind": "approval", "message": name} for name in approvers]
    edges = [{"from": "start", "to": name} for name in approvers]
    edges += [{"from": name, "to": "pay", "when": f"nodes.{name}.output"} for name in approvers]
    admin.create("graphs/", id="two-approvals", start="start", nodes=nodes, edges=edges, output="done")
    session = admin.create("sessions/", graph="two-approvals", input="")["id"]

    def finance_has_ended():
        started = answer(admin, f"sessions/{session}/nodes/")["results"]
        return any(node["node"] == "finance" and node["status"] in ("completed", "rejected") for node in started)

    def item_of(name):
        return next((item for item in answer(admin, "inbox/")["results"] if item["question"] == name), None)

    eventually(lambda: item_of("legal"))
    decision = {"decision": "reject", "reason": "Too dear"}
    admin.api.post(f"inbox/{eventually(lambda: item_of('finance'))['id']}/decide/", json=decision).raise_for_status()
    eventually(finance_has_ended)


def fire_for_admins(admin):
    """Gives the id of the run."""
    admin.create("agents/", id="vault", provider="lab", model="fake", min_role="admin")
    admin.create("triggers/", id="audit", kind="webhook", secret="audit-secret", agent="vault", input="Look")
    session = admin.api.post("triggers/audit/fire/", json={}).json()["session"]
    return answer(admin, f"sessions/{session}/")["run"]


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
    runs.append(wait(admin.api.post(f"chats/{chat}/compact/").json()["id"]))
    runs.append(say(play(call("system__invoke_agent", agent_id="clerk", prompt=ASK_THE_TIME), "The clerk has spoken.")))
    admin.create("workspaces/", id="desk")
    write = play(call("workspace__write", path="notes/a.txt", content="kept"), "Written.")
    runs.append(wait(admin.create("sessions/", agent="helper", workspace="desk", input=write)["run"]))
    runs.append(wait(admin.create("sessions/", graph="flow", input="the plan")["run"]))
    leave_a_rejection(admin)
    runs.append(wait(fire_for_admins(admin)))
    files = [f"attachments/{attachment}/", "workspaces/desk/files/notes/a.txt"]
    usage = "usage/?by=agent&first={0}&last={0}".format(answer(admin, f"chats/{chat}/")["created_at"][:10])
    return [messages, "agents/helper/versions/", "inbox/", usage, *files, *(f"runs/{run}/" for run in runs)]


def work_as_a_team(admin, model_url):
    """Documents, a skill, a memory, a personal key, and a chat that is rated, shared and forked. Returns more paths."""
    admin.create("groups/", id="staff", members=["admin"])
    admin.create("collections/", id="handbook", groups=["staff"])
    documents = "collections/handbook/documents/"
    admin.api.put(f"{documents}parking.md", content="# Parking\n\nParking is free.").raise_for_status()
    eventually(lambda: answer(admin, f"{documents}?status=ready")["results"], 60)
    admin.create("skills/", id="claims", description="File a claim", instructions="Ask.", files={"form.md": "Sum:"})
    admin.create("repositories/", id="app", url="https://git.invalid/app.git", token="git-token")
    admin.create("search-services/", id="searx", kind="searxng", url=model_url)
    spec = {"openapi": "3.1.0", "paths": {"/orders": {"get": {"operationId": "orders"}}}}
    own = {"credentials": "per_user", "user_secrets": ["X-Key"]}
    admin.create("toolsets/", id="rest", kind="openapi", spec=spec, base_url=model_url, **own)
    admin.api.put("me/connections/rest/", json={"headers": {"X-Key": "own-key"}}).raise_for_status()
    given = {"tools": ["knowledge__search", "memory__save"], "collections": ["handbook"], "skills": ["claims"]}
    admin.create("agents/", id="guide", name="Guide", provider="lab", model="fake", **given)

    chat = f"chats/{admin.create('chats/', agent='guide')['id']}/"
    question = play(call("memory__save", text="Cycles"), call("knowledge__search", query="parking"), "Free [1].")
    run = admin.api.post(f"{chat}messages/", json={"content": question}).json()["run"]["id"]
    assert answer(admin, f"runs/{run}/?wait=30")["status"] == "completed"
    admin.api.put(f"{chat}messages/6/feedback/", json={"rating": "up", "comment": "Clear"}).raise_for_status()
    admin.api.patch(chat, json={"shared_with": {"groups": ["staff"]}}).raise_for_status()
    fork = admin.create(f"{chat}fork/", before=6)
    answer(admin, f"runs/{fork['run']['id']}/?wait=30")
    stored = [documents, f"{documents}parking.md", "skills/claims/", "tools/rest__orders/"]
    return [*stored, f"{chat}messages/?limit=50", f"runs/{run}/"]


def answer(client, path):
    response = client.api.get(path).raise_for_status()
    return response.json() if response.headers["Content-Type"] == "application/json" else response.text


def routes(client):
    paths = client.api.get("schema/", params={"format": "json"}).json()["paths"]
    return sorted(f"{method} {path}" for path, methods in paths.items() for method in methods)


def anonymous(member):
    """Without what is this machine's: its owner, and the copy of its certificate authorities."""
    if member.name == "data/authorities":
        return None
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def use(stack, shop, answers_file):
    define(stack.admin, model_url := ModelServer().url, shop)
    paths = [*work(stack.admin), *work_as_a_team(stack.admin, model_url), *(f"{name}/" for name in LISTS.split())]
    answers = {path: answer(stack.admin, path) for path in paths}
    recorded = {"token": stack.admin.token, "routes": routes(stack.admin), "answers": answers}
    answers_file.write_text(json.dumps(recorded, indent=1, ensure_ascii=False) + "\n")


def stop(stack):
    for process in (*stack.workers, stack.server):
        process.terminate()
        process.exit_status()


def pack(stack, file):
    with tarfile.open(file, "w:gz") as archive:
        archive.add(stack.folder / "data", "data", filter=anonymous)


def record_embedded(release):
    with Stack(workers=0) as stack, HttpShop(stack.folder) as shop:
        use(stack, shop, release / "recorded.json")
        stack.primer("backup", release / "backup.tar.gz")
        stop(stack)
        pack(stack, release / "data.tar.gz")


def record_postgresql(release):
    with Stack(workers=1) as stack, HttpShop(stack.folder) as shop:
        use(stack, shop, release / "postgresql.json")
        stop(stack)
        dump = f"--file={stack.folder / 'data' / 'dump.sql'}"
        subprocess.run([program("pg_dump"), "--no-owner", dump, stack.postgres.url], check=True)
        pack(stack, release / "postgresql.tar.gz")


if __name__ == "__main__":
    (folder := Path(__file__).with_name(version("primer"))).mkdir()
    record_embedded(folder)
    record_postgresql(folder)
