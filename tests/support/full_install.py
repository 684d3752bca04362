"""An install with a row of every kind, and markup in each text that a person, a model or a tool can write.

`member` owns the private rows, but for a replay, which is `operator`'s. Every address is that of a mock.
"""

import json
from datetime import timedelta

from django.utils import timezone

from agents.budgets.models import DailyUsage, PastUsage
from agents.knowledge.models import Citation, Document
from agents.memory.models import Memory
from agents.providers.models import Download, Slot
from agents.runs.models import Message, Step, ToolCall
from chats.bridges.models import Delivery, HeldMail, SlackEvent, SlackLink, SlackThread
from chats.models import Feedback
from primer_site.core.ids import new_id
from primer_site.core.models import AuditEntry, Job, Submission, Worker
from sessions.graphs.models import NodeRun
from tests.support import graphs
from tests.support.harnesses import MANIFEST, MODEL, Folder
from tests.support.hooks import deliver
from tests.support.knowledge import Shelf
from tests.support.lab import decide, ok, open_items, settled, start_session
from tests.support.listeners import Answer
from tests.support.mcp import OddServer, listed
from tests.support.model_server import Reply
from tests.support.repositories import make_repository
from tests.support.waiting import eventually
from toolsets.models import OAuthRecord, ToolMark
from toolsets.search.models import Revision, SearchSettings, Vector

# It has no slash, so that it can name a file.
TAG = "\"' data-injected=1 ><img data-injected src=x onerror=alert(1)>"
MARKUP = f"</textarea></title></script>{TAG} [link](javascript:alert(1))"
# No one but the owner may see the first, outside Django admin, and no one at all the second.
PRIVATE, SECRET = "for-the-owner-only", "never-to-be-shown"
OWN_MARKUP = f"{PRIVATE} {MARKUP}"


class FullInstall:
    """`ids` names the rows whose ids are made up by the server."""

    def __init__(self, lab, admin, operator, member, nobody, listener, folder):
        self.lab, self.listener, self.folder = lab, listener, folder
        self.admin, self.operator, self.member, self.nobody = admin, operator, member, nobody
        self.ids = {"user": member.user.pk}
        self.add_tools()
        self.add_definitions()
        self.add_harness()
        self.add_chats()
        self.add_collection()
        self.add_skill_memory_and_search()
        self.add_sessions()
        self.add_replay()
        self.add_fork_and_feedback()
        self.add_admins_work()
        self.add_spent_budget()
        self.add_bridges()
        self.add_bookkeeping()

    def add_tools(self):
        self.odd = OddServer(self.folder)
        self.list_tools(MARKUP)
        self.admin.create("toolsets/", **self.odd.toolset, env={"KEY": SECRET})
        ok(self.admin.api.patch("tools/odd__reply/", json={"targets": [TAG], "acts": True}))
        self.ids["mark"] = ToolMark.objects.get().pk
        spec = {"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "read", "summary": MARKUP}}}}
        own = {"credentials": "per_user", "user_secrets": ["X-Key"]}
        self.admin.create("toolsets/", id="rest", kind="openapi", spec=spec, base_url=self.lab.model.url, **own)
        ok(self.operator.api.put("me/connections/rest/", json={"headers": {"X-Key": SECRET}}))
        self.admin.create("allowed-hosts/", id="intranet", host="intranet.invalid", description=MARKUP)

    def list_tools(self, description):
        schema = {"type": "object", "properties": {TAG: {"type": "string", "description": MARKUP, "enum": [MARKUP]}}}
        self.odd.script([listed("reply", description=description, inputSchema=schema), listed("plain"), listed(TAG)])

    def add_definitions(self):
        create = self.operator.create
        self.admin.create("groups/", id="staff", description=MARKUP, sso_value=TAG, members=["member"])
        models = [{"name": name, "context_window": 100_000} for name in ("fake", TAG)]
        ok(self.admin.api.patch("providers/lab/", json={"api_key": SECRET, "models": models}))
        self.admin.create("prices/", id="price", provider="lab", model=TAG, input=1, output=2)
        tools = ["odd__reply", "bank__pay", "system__ask_user", "system__invoke_agent", "workspace__write"]
        texts = {"description": MARKUP, "system_prompt": [MARKUP], "compaction_prompt": MARKUP}
        texts |= {"name": TAG, "starters": [MARKUP]}
        create("agents/", id="helper", provider="lab", model=TAG, tools=tools, **texts)
        ok(self.operator.api.patch("agents/helper/", json={"system_prompt": [MARKUP, f"And {MARKUP}"]}))
        rule = {"when": f"args.to != {json.dumps(TAG)}", "action": "ask", "reason": MARKUP}
        create(
            "policies/", id="payments", toolset="bank", tool="pay", rules=[rule], otherwise="ask", known_targets=[TAG]
        )
        create("budgets/", id="daily", description=MARKUP, scope="user", period="day", max_tokens=10**12)
        nodes = [graphs.agent("write", MARKUP), graphs.each("all", "[1]", graphs.agent("one", MARKUP))]
        edges = ["write all", f"all sign {json.dumps(TAG)} != ''"]
        flow = graphs.graph([*nodes, graphs.approval("sign", MARKUP)], edges, MARKUP, description=MARKUP)
        create("graphs/", **flow)
        ok(self.operator.api.patch("graphs/flow/", json={"output": f"And {MARKUP}"}))
        hook = {"kind": "webhook", "secret": SECRET, "description": MARKUP, "input": MARKUP + "{{ body.text }}"}
        create("triggers/", id="hook", agent="helper", **hook)
        self.ids["token"] = self.member.create("tokens/", name=TAG)["id"]

    def add_harness(self):
        note = f"  note: {{description: {json.dumps(MARKUP)}}}\ndescription: {json.dumps(MARKUP)}\n"
        files = {"harness.yaml": MANIFEST + note, "agents/clerk.yaml": MODEL + "description: ${{ params.note }}\n"}
        self.pack = Folder(self.folder / TAG).write(files)
        self.admin.create("harnesses/", source=self.pack.source, parameters={"note": MARKUP, "model": "fake"})

    def add_collection(self):
        shelf = Shelf(self.admin, description=MARKUP)
        shelf.put({"notes.md": f"# {TAG}\n\nParking {MARKUP}", f"{TAG}.pdf": "Broken"})
        self.lab.agent("librarian", tools=["knowledge__search"], collections=["handbook"])
        self.lab.model.will(Reply(calls=[("knowledge__search", {"query": "parking"})]), "Free [1].")
        self.lab.chat(self.member, "librarian").say("Parking?")
        self.ids |= {"citation": Citation.objects.get().pk, "document": Document.objects.get(path="notes.md").pk}

    def add_skill_memory_and_search(self):
        texts = {"description": MARKUP, "instructions": MARKUP, "front_matter": {TAG: MARKUP}}
        self.operator.create("skills/", id="claims", files={"notes.md": MARKUP, TAG: MARKUP}, **texts)
        self.admin.create("search-services/", id="searx", kind="searxng", url=self.listener.url, api_key=SECRET)
        self.ids["memory"] = Memory.objects.create(user=self.member.user, agent_id="helper", text=OWN_MARKUP).pk

    def add_chats(self):
        member, will = self.member, self.lab.model.will
        chat = self.lab.chat(member)
        ok(member.api.patch(chat.path, json={"title": OWN_MARKUP}))
        file = ok(member.api.post(f"{chat.path}attachments/", files={"file": (TAG, OWN_MARKUP.encode())}), 201)
        result = {"result": {"content": [{"type": "text", "text": OWN_MARKUP}]}, TAG: MARKUP}
        subagent = {"agent_id": "helper", "prompt": OWN_MARKUP}
        calls = [("odd__reply", result), ("system__invoke_agent", subagent), (TAG, MARKUP)]
        answer = f"{OWN_MARKUP}\n\n![image]({self.listener.url})\n\n```{TAG}\n{MARKUP}\n```"
        will(Reply(OWN_MARKUP, calls), OWN_MARKUP, answer)
        run = settled(member, chat.send(OWN_MARKUP, attachments=[file["id"]]))
        will(Reply(MARKUP, status=400))
        failed = chat.say(OWN_MARKUP)
        assert (run["status"], failed["status"]) == ("completed", "failed")

        payment = Reply(calls=[("bank__pay", {"amount": 1, "to": f"Eve {MARKUP}"})])
        question = Reply(calls=[("system__ask_user", {"question": OWN_MARKUP, "choices": [MARKUP]})])
        will(payment, question, Reply(calls=payment.calls + question.calls))
        parked = chat.say(OWN_MARKUP)["id"]
        ok(decide(self.operator, open_items(member, parked)[0], "reject", reason=MARKUP))
        (asked,) = eventually(lambda: open_items(member, parked))
        ok(member.api.post(f"inbox/{asked['id']}/answer/", json={"answer": OWN_MARKUP}))
        eventually(lambda: len(open_items(member, parked)) == 2)
        self.ids |= {item["kind"]: item["id"] for item in open_items(member, parked)}
        self.ids |= {"chat": chat.id, "attachment": file["id"], "run": run["id"], "failed_run": failed["id"]}
        self.ids["call"] = ToolCall.objects.get(run=run["id"], tool="odd__reply").pk
        self.ids["recorded"] = ToolCall.objects.get(items=self.ids["approval"]).pk
        self.ids["step"] = Step.objects.filter(run=run["id"]).first().pk

    def add_sessions(self):
        member = self.member
        self.repository = make_repository(self.folder / "git" / TAG, {TAG: MARKUP})
        self.admin.create("repositories/", id="app", url=str(self.repository), token=SECRET)
        member.create("workspaces/", id="desk", repository="app")
        self.admin.create("workspaces/", id="office")
        ok(member.api.put("workspaces/desk/files/notes.md", content=OWN_MARKUP), 201)
        write = Reply(calls=[("workspace__write", {"path": TAG, "content": OWN_MARKUP})])
        self.lab.model.will(write, *[OWN_MARKUP] * 3, MARKUP)
        session = start_session(member, agent="helper", input=OWN_MARKUP, workspace="desk", end_user=TAG)
        assert settled(member, session.first_run)["status"] == "completed"
        walk = start_session(member, graph="flow", input={TAG: OWN_MARKUP})
        assert settled(member, walk.first_run)["status"] == "parked"
        fired = ok(deliver(self.nobody, "hook", {"text": MARKUP}, SECRET, {"X-GitHub-Delivery": TAG}), 202)["session"]
        settled(self.operator, ok(self.operator.api.get(f"sessions/{fired}/"))["run"])
        self.ids |= {"session": session.id, "graph_session": walk.id, "walk": walk.first_run, "fired_session": fired}
        self.ids["start"] = NodeRun.objects.get(node="write").pk

    def add_replay(self):
        operator = self.operator
        self.lab.model.will(MARKUP, f"And {MARKUP}", MARKUP)
        turn = self.lab.chat(operator).say(MARKUP)["id"]
        replay = operator.create("replays/", original=turn)
        settled(operator, replay["run"]["id"])
        condition = f"output == {json.dumps(TAG)}"
        operator.create("checks/", id="check", run=turn, description=MARKUP, conditions=[condition])
        settled(operator, operator.create("replays/of-checks/", agent="helper")[0]["run"]["id"])
        self.ids |= {"turn": turn, "replay": replay["id"]}

    def add_fork_and_feedback(self):
        member, own = self.member, f"chats/{self.ids['chat']}/"
        self.ids["answer"] = Message.objects.filter(transcript=self.ids["chat"], role="assistant").earliest("seq").seq
        ok(member.api.put(f"{own}messages/{self.ids['answer']}/feedback/", json={"rating": "up"}))
        self.lab.model.will(Reply(calls=[("odd__reply", {TAG: MARKUP})]), MARKUP, MARKUP)
        chat = self.lab.chat(member)
        chat.say(MARKUP)
        sent = {"rating": "down", "comment": MARKUP, "send_turn": True}
        ok(member.api.put(f"{chat.path}messages/4/feedback/", json=sent))
        self.ids["feedback"] = Feedback.objects.get(rating="down").pk
        settled(member, member.create(f"{chat.path}fork/", before=2)["run"]["id"])
        assert ok(member.api.get("chats/?search=injected"))["results"]

    def add_admins_work(self):
        """What operators can see, though it runs with rights that they lack."""
        admin = self.admin
        admin.create("triggers/", id="high", kind="webhook", secret=SECRET, agent="helper", input="Go")
        self.lab.model.will(Reply(calls=[("system__ask_user", {"question": MARKUP})]))
        session_id = ok(admin.api.post("triggers/high/fire/", json={}), 202)["session"]
        session = ok(admin.api.get(f"sessions/{session_id}/"))
        (question,) = open_items(admin, settled(admin, session["run"])["id"])
        ok(admin.api.put(f"workspaces/{session['workspace']}/files/a.md", content=MARKUP), 201)
        (replay,) = admin.create("replays/of-checks/", agent="helper")
        settled(admin, replay["run"]["id"])
        self.ids |= {"high_session": session_id, "high_run": session["run"], "high_workspace": session["workspace"]}
        self.ids |= {"high_question": question["id"], "high_replay": replay["id"]}

    def add_spent_budget(self):
        self.lab.agent("spender", tools=["bank__statement"])
        self.operator.create("budgets/", scope="agent", agent="spender", period="day", max_tokens=1, description=MARKUP)
        self.lab.model.will(Reply(calls=[("bank__statement", {"length": 3})]))
        assert self.lab.chat(self.member, "spender").say("Spend")["status"] == "parked"

    def add_bridges(self):
        common = {"secret": SECRET, "url": self.listener.url}
        self.admin.create("bridges/", id="slack", kind="slack", agent="helper", token=SECRET, **common)
        self.admin.create("bridges/", id="out", kind="webhook", events=["session.failed"], **common)
        self.listener.answers.append(Answer(400, {"error": MARKUP}))
        self.admin.api.post("bridges/out/test/")
        self.ids["delivery"] = eventually(Delivery.objects.first).pk
        self.ids["link"] = SlackLink.objects.create(user=self.member.user, team=TAG[:30], slack_user=TAG[:30]).pk
        assert self.member.api.post("slack-links/code/").is_success
        SlackThread.objects.create(chat_id=self.ids["chat"], bridge_id="slack", channel="C1", ts="1.0")
        SlackEvent.objects.create(bridge_id="slack", key=TAG)
        HeldMail.objects.create(bridge_id="out", to=TAG, item_id="item", due_at=timezone.now() + timedelta(days=1))

    def add_bookkeeping(self):
        """A tool that has changed, and the rows that only time, a download or another server would bring."""
        self.list_tools(f"And {MARKUP}")
        ok(self.admin.api.post("toolsets/odd/refresh/"))
        self.admin.browser.post("/providers/lab/test/")
        self.ids["job"] = Job.objects.latest("created_at").pk
        self.ids["listing_job"] = Job.objects.filter(kind="list_tools").latest("created_at").pk
        request = {"model": "helper", "messages": [{"role": "user", "content": OWN_MARKUP}]}
        ok(
            self.member.api.post(
                f"{self.member.server}/v1/chat/completions", json=request, headers={"Idempotency-Key": TAG}
            )
        )
        self.ids["entry"] = AuditEntry.objects.first().pk
        # The sweep frees a slot unless its worker is alive and, if that is this one, knows of the request.
        forever = timezone.now() + timedelta(days=1)
        other = Worker.objects.create(id=new_id("process"), host="elsewhere", pid=1, heartbeat_at=forever)
        Slot.objects.create(id="slot", provider="lab", number=0, worker=other.pk)
        Download.objects.create(model=TAG, error=MARKUP)
        OAuthRecord.objects.create(toolset_id="odd", key="unused", kind="unused", value=SECRET)
        SearchSettings.current().commit(None)
        Revision.objects.get_or_create()
        Submission.objects.create(digest="0")
        Vector.objects.create(digest="0", model=TAG, numbers=b"\0" * 4)
        counts = dict.fromkeys(["calls", "estimated_calls", "input_tokens", "output_tokens", "failures"], 0)
        day = {"day": timezone.localdate() - timedelta(days=1), "time": timedelta(0)}
        for kept in (PastUsage, DailyUsage):
            kept.objects.create(user="member", chain=["helper"], provider="lab", model=TAG, **day, **counts)
