"""A stack with an agent, a scripted model and the shop, an MCP server that writes down each side effect."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.support.lab import Conversation, call_statuses, ok
from tests.support.model_server import ModelServer

SHOP = Path(__file__).parents[1] / "support/mcp/shop.py"
# The shop starts only while the file $0 is there, so that a test can hold it up.
LAUNCH = 'touch "$0.knocked"; until [ -e "$0" ]; do sleep 0.05; done; exec "$@"'
TOOLS = ["shop__slow", "shop__refund", "shop__order_status", "safe__slow"]
TOOLS += ["system__invoke_agent", "system__sleep", "system__ask_user"]


class Site:
    """`safe` is the shop again, marked safe to repeat. A refund needs approval."""

    def __init__(self, stack):
        self.stack, self.admin, self.model = stack, stack.admin, ModelServer()
        self.ledger, self.shop_door = stack.folder / "ledger", stack.folder / "door"
        self.ledger.touch()
        self.shop_door.touch()
        shop = {"kind": "mcp_stdio", "command": "sh", "env": {"SHOP_LEDGER": str(self.ledger)}}
        shop["args"] = ["-c", LAUNCH, str(self.shop_door), sys.executable, str(SHOP)]
        create = self.admin.create
        create("toolsets/", id="shop", **shop)
        create("toolsets/", id="safe", safe_to_repeat=["slow"], **shop)
        create("policies/", toolset="shop", tool="refund", otherwise="ask")
        models = [{"name": "fake", "context_window": 10**6}]
        create("providers/", id="lab", kind="openai_compatible", base_url=self.model.url, models=models)
        create("agents/", id="clerk", provider="lab", model="fake", tools=TOOLS)

    @property
    def worker(self):
        """The process that runs turns."""
        return (self.stack.workers or self.stack.servers)[0]

    def chat(self):
        return Conversation(self.admin, "chats", self.admin.create("chats/", agent="clerk")["id"])

    def run(self, run_id):
        return ok(self.admin.api.get(f"runs/{run_id}/"))

    def calls(self, run_id):
        return call_statuses(self.run(run_id))

    def effects(self):
        return [json.loads(line) for line in self.ledger.read_text().splitlines()]

    def times_done(self, tag):
        return sum(tag in effect["arguments"].values() for effect in self.effects())

    def release(self, tag):
        Path(f"{self.ledger}.release-{tag}").touch()

    def query(self, sql):
        if self.stack.workers:
            return self.stack.postgres.query(sql)
        with closing(sqlite3.connect(self.stack.folder / "data/primer.sqlite3", isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    def crash(self):
        """Kill the worker and start it again. Its heartbeat is removed, to spare the test the wait for it to age."""
        self.worker.kill()
        self.query("DELETE FROM core_worker")
        self.worker.start()


def slow(tag, toolset="shop"):
    """A call that lasts until its tag is released."""
    return [f"{toolset}__slow", {"tag": tag, "seconds": 100}]
