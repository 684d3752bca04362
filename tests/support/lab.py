"""A team with a scripted model and a toolset that records what really ran."""

import asyncio
import json
import threading
from contextlib import contextmanager

from websockets.sync.client import connect

from agents.models import Agent
from agents.providers.models import Provider
from toolsets.contract import ToolError, Unknown
from toolsets.functions import FunctionToolset
from toolsets.models import Policy

ENDED = ("completed", "failed", "cancelled")


class Bank:
    """The toolset `bank`. `ran` lists each side effect, and a held call ends once `release` is set."""

    def __init__(self):
        self.ran, self.interrupted, self.release = [], [], threading.Event()
        self.toolset = toolset = FunctionToolset("bank")

        @toolset.tool
        async def pay(amount: int, to: str = "") -> str:
            """Pay someone."""
            self.ran.append(("pay", amount))
            return f"paid {amount}"

        @toolset.tool
        async def hold(tag: str) -> str:
            """Take a long time."""
            return await self.held(tag)

        @toolset.tool(safe_to_repeat=True)
        async def watch(tag: str) -> str:
            """Take a long time, and change nothing."""
            return await self.held(tag)

        @toolset.tool(in_order=True)
        async def post(tag: str) -> str:
            """Take a long time, one call after another."""
            return await self.held(tag)

        @toolset.tool
        async def statement(length: int) -> str:
            """Give a long text."""
            return "x" * (length - 3) + "END"

        @toolset.tool
        async def overdraw() -> str:
            """Fail."""
            raise ToolError("The account is empty.")

        @toolset.tool
        async def wire(amount: int) -> Unknown:
            """Never hear back."""
            self.ran.append(("wire", amount))
            return Unknown("The line went dead.")

    async def held(self, tag):
        self.ran.append(("hold", tag))
        try:
            while not self.release.is_set():  # noqa: ASYNC110  (a thread sets it)
                await asyncio.sleep(0.005)
        except asyncio.CancelledError:
            self.interrupted.append(tag)
            raise
        return f"held {tag}"

    @property
    def tool_ids(self):
        return [tool.id for tool in self.toolset.tools()]


class Lab:
    def __init__(self, model_server, bank):
        self.model, self.bank = model_server, bank
        self.provider = self.add_provider("lab", 100_000)

    def add_provider(self, provider_id, window):
        models = [{"name": "fake", "context_window": window}]
        provider = Provider(id=provider_id, kind="openai_compatible", base_url=self.model.url, models=models)
        provider.commit(None)
        return provider

    def agent(self, agent_id="helper", tools=None, provider="lab", **fields):
        """It has the bank's tools unless told otherwise."""
        tools = self.bank.tool_ids if tools is None else tools
        agent = Agent(id=agent_id, provider_id=provider, model="fake", tools=tools, **fields)
        agent.commit(None)
        return agent

    def policy(self, tool="pay", otherwise="ask", toolset="bank", **fields):
        policy = Policy(toolset=toolset, tool=tool, otherwise=otherwise, **fields)
        policy.commit(None)
        return policy

    def chat(self, person, agent_id="helper", **fields):
        """A chat with that agent, which is made if it is not there."""
        if not Agent.objects.filter(id=agent_id).exists():
            self.agent(agent_id, **fields)
        return Conversation(person, "chats", person.create("chats/", agent=agent_id)["id"])


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def settled(person, run_id):
    """The run once it is parked or has ended."""
    run = ok(person.api.get(f"runs/{run_id}/", params={"wait": 30}))
    assert run["status"] in ("parked", *ENDED), run
    return run


def open_items(person, run_id):
    return ok(person.api.get("inbox/", params={"status": "open", "run": run_id}))["results"]


def decide(person, item, decision="approve", **fields):
    return person.api.post(f"inbox/{item['id']}/decide/", json={"decision": decision, **fields})


def call_statuses(run):
    return [call["status"] for call in run["tool_calls"]]


class Conversation:
    """A chat or a session, as its owner sees it through the API."""

    def __init__(self, person, collection, conversation_id):
        self.person, self.id, self.path = person, conversation_id, f"{collection}/{conversation_id}/"

    def send(self, content, **fields):
        """The id of the run."""
        response = self.person.api.post(f"{self.path}messages/", json={"content": content, **fields})
        return ok(response, 202)["run"]["id"]

    def say(self, content):
        return settled(self.person, self.send(content))

    def read(self):
        return ok(self.person.api.get(self.path))

    def messages(self, role=None):
        messages = ok(self.person.api.get(f"{self.path}messages/", params={"limit": 500}))["results"]
        return [message for message in messages if role in (None, message["role"])]

    def contents(self, role=None):
        return [message["content"] for message in self.messages(role)]

    @property
    def socket_url(self):
        return f"ws{self.person.server.removeprefix('http')}/ws/v1/{self.path}"

    @contextmanager
    def socket(self, query=""):
        """Open and ready. What came before `ready` is in `replayed`."""
        headers = {"Authorization": f"Bearer {self.person.token}"}
        with connect(self.socket_url + query, additional_headers=headers, proxy=None, max_size=None) as connection:
            socket = Socket(connection)
            socket.replayed = socket.until("ready")[:-1]
            yield socket


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, content, **fields):
        self.connection.send(json.dumps({"type": "send", "content": content, **fields}))

    def until(self, kind, matches=lambda frame: True):
        """The frames up to the first of that type which matches."""
        frames = []
        while not (frames and frames[-1]["type"] == kind and matches(frames[-1])):
            frames.append(json.loads(self.connection.recv(timeout=15)))
        return frames

    def until_run(self, *statuses):
        return self.until("run", lambda frame: frame["run"]["status"] in (statuses or ENDED))


def streamed_text(frames):
    """What a client shows after these deltas. It fails on a gap or an overlap."""
    text = ""
    for delta in (frame for frame in frames if frame["type"] == "delta"):
        assert delta["offset"] in (0, len(text)), (delta, text)
        text = text[: delta["offset"]] + delta["text"]
    return text


def start_session(person, **fields):
    session = Conversation(person, "sessions", (made := person.create("sessions/", **fields))["id"])
    session.first_run = made["run"]
    return session
