"""The people of the soak: they start turns, send again what got no answer, and decide what the inbox asks."""

import json
import queue
import time
from collections import Counter, defaultdict

import httpx

from tests.support.model_server import Reply, call, play, played

PATIENCE_SECONDS = 240
ENDED = ("completed", "failed", "cancelled")
KINDS = ("chat", "subagent", "session", "graph", "guarded", "two approvers", "fallback", "forked", "chat", "indexing")
# The model puts an address in its place, so that nobody has named that address.
STRANGER = "STRANGER"
ANSWER = {"text": "All of it is done now.", "gap": 0.05}
REFUND_EACH = {"kind": "tool", "tool": "shop__refund", "arguments": {"order": "{{ item }}", "amount": 5}}
GRAPH = {
    "id": "flow",
    "start": "look",
    "nodes": [
        {"id": "look", "kind": "tool", "tool": "shop__order_status", "arguments": {"order": "{{ input.order }}"}},
        {"id": "work", "kind": "agent", "agent": "clerk", "input": "{{ input.script }}"},
        {"id": "refunds", "kind": "map", "over": "input.refunds", "node": REFUND_EACH},
    ],
    "edges": [{"from": "look", "to": "work"}, {"from": "look", "to": "refunds"}],
    "output": "{{ nodes.work.output }}",
}


def stubborn(body):
    """A model that asks again for each call whose outcome is unknown, and then goes on with its script."""
    messages = body["messages"]
    at = max(index for index, message in enumerate(messages) if message["role"] != "tool")
    unknown = {each["tool_call_id"] for each in messages[at + 1 :] if "may or may not have happened" in each["content"]}
    again = [made["function"] for made in messages[at].get("tool_calls") or [] if made["id"] in unknown]
    if again:
        return Reply(calls=[(function["name"], function["arguments"]) for function in again])
    reply = played(messages)
    reply.calls = json.loads(json.dumps(reply.calls).replace(STRANGER, "@stranger.example.com"))
    return reply if reply.calls else Reply(**ANSWER)


def script(tag, refund):
    """Each call has a tag of its own, by which the ledger shows a repeat."""
    plain = [["shop__order_status", {"order": f"{tag}-look"}], ["shop__slow", {"tag": f"{tag}-slow", "seconds": 0.8}]]
    return play({"calls": plain}, call("shop__refund", order=f"{tag}-{refund}", amount=5), ANSWER)


def content_of(kind, tag, number):
    usual = script(tag, "rejected" if number % 7 == 0 else "refund")
    if kind == "subagent":
        return play(call("system__invoke_agent", agent_id="clerk", prompt=usual), ANSWER)
    if kind == "guarded":
        mail = call("api__mail", body={"tag": f"{tag}-mail", "to": tag + STRANGER})
        return play(call("shop__order_status", order=f"{tag}-look"), mail, ANSWER)
    if kind in ("two approvers", "forked"):
        return play(call("api__wire", body={"tag": f"{tag}-wire"}), ANSWER)
    return usual


class Traffic:
    def __init__(self, client, approvers):
        self.client, self.approvers, self.idle_chats = client, approvers, queue.SimpleQueue()
        self.accepted, self.outcomes, self.documents, self.retried = {}, [], [], []
        # The call that was approved, by its tag. Who has voted, by item.
        self.approved, self.votes = {}, defaultdict(set)
        self.decisions = Counter()

    def insist(self, method, path, person=None, **options):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                response = (person or self.client).api.request(method, path, **options)
                if response.status_code != 503:
                    return response
            except httpx.TransportError:
                pass
            assert time.monotonic() < deadline, f"{path} never answered"
            time.sleep(0.5)

    def ask(self, method, path, **options):
        response = self.insist(method, path, **options)
        assert response.is_success, f"{path} answered {response.status_code}: {response.text}"
        return response.json()

    def turn(self, number):
        kind, tag = KINDS[number % len(KINDS)], f"turn{number}"
        content, chat = content_of(kind, tag, number), None
        if kind == "indexing":
            self.ask("PUT", f"collections/notes/documents/{tag}.txt", content=f"The note of {tag}.\n" * 200)
            self.documents.append(f"{tag}.txt")
        if kind == "graph":
            given = {"order": f"{tag}-first", "script": content, "refunds": [f"{tag}-a", f"{tag}-b"]}
            run_id = self.submit("sessions/", tag, graph="flow", input=given)["run"]
        elif kind in ("session", "fallback"):
            run_id = self.submit("sessions/", tag, agent="stand-in" if kind == "fallback" else "clerk", input=content)[
                "run"
            ]
        else:
            sent = self.submit(f"chats/{(chat := self.a_chat())}/messages/", tag, content=content)
            run_id = sent["run"]["id"]
        run = self.follow(kind, tag, run_id)
        if kind == "forked":
            # The same request again, whose call has been made and must not be repeated unasked.
            again = {
                "json": {"before": sent["message"]["seq"], "content": content},
                "headers": {"Idempotency-Key": tag},
            }
            fork = [self.ask("POST", f"chats/{chat}/fork/", **again) for _ in range(2)][-1]
            self.follow("fork", f"{tag}-fork", fork["run"]["id"])
        elif chat and run["status"] in ENDED:
            self.idle_chats.put(chat)

    def follow(self, kind, tag, run_id):
        self.accepted[tag] = run_id
        while "lost its worker" in str((run := self.see_through(run_id))["error"]):
            self.retried.append(run_id)
            self.ask("POST", f"runs/{run_id}/retry/", headers={"Idempotency-Key": f"retry-{len(self.retried)}-{tag}"})
        self.outcomes.append((kind, run))
        return run

    def a_chat(self):
        """Chats are used again, so that later turns show whether a fault has spoilt one."""
        try:
            return self.idle_chats.get_nowait()
        except queue.Empty:
            return self.ask("POST", "chats/", json={"agent": "clerk"})["id"]

    def submit(self, path, tag, **fields):
        """Twice, as a client does that never heard the first answer."""
        self.ask("POST", path, json=fields | {"client_id": tag})
        return self.ask("POST", path, json=fields | {"client_id": tag})

    def see_through(self, run_id):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            run = self.ask("GET", f"runs/{run_id}/", params={"wait": 30})
            if run["status"] in ENDED or time.monotonic() > deadline:
                return run
            for item in self.ask("GET", "inbox/", params={"status": "open", "run": run_id})["results"]:
                self.decide(item)

    def decide(self, item):
        """No repeat is approved, so a tag that the ledger holds twice is the product's fault."""
        tag = tag_of(item["arguments"])
        is_repeat = "twice" in (item["why"] or "") or self.approved.get(tag, item["call"]) != item["call"]
        decision = "reject" if is_repeat or tag.endswith("rejected") else "approve"
        self.decisions["repeats refused" if is_repeat else "guard" if item["guard"] else decision] += 1
        # One at a time, so that a call made after the first would be seen.
        people = [each for each in self.approvers if each not in self.votes[item["id"]]] or self.approvers
        person = people[0] if item["tool"] == "api__wire" else self.client
        self.votes[item["id"]].add(person)
        if decision == "approve" and (person is self.client or self.votes[item["id"]] == set(self.approvers)):
            self.approved[tag] = item["call"]
        response = self.insist("POST", f"inbox/{item['id']}/decide/", person, json={"decision": decision})
        assert response.status_code in (200, 409), response.text


def tag_of(arguments):
    arguments = arguments.get("body", arguments)
    return arguments.get("tag") or arguments["order"]
