"""Starting MCP servers for tests, and reading what they were asked to do."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

SHOP = str(Path(__file__).with_name("shop.py"))
ODD = str(Path(__file__).with_name("odd.py"))


class Shop:
    """Its tools: order_status(order), refund(order, amount), slow(tag, seconds), fail(reason), report(characters)."""

    def __init__(self, folder):
        self.ledger = folder / "ledger.jsonl"
        self.ledger.touch()

    @property
    def toolset(self):
        """What to POST to toolsets/. Each worker starts its own process, which takes about a second."""
        return {
            "kind": "mcp_stdio",
            "command": sys.executable,
            "args": [SHOP],
            "env": {"SHOP_LEDGER": str(self.ledger)},
        }

    def register(self, admin, **fields):
        row = admin.create("toolsets/", **{"id": "shop"} | self.toolset | fields)
        assert row["status"] == "ok", row
        return self

    def entries(self):
        return [json.loads(line) for line in self.ledger.read_text().split("\n")[:-1]]

    def calls(self, tool):
        """The arguments of each call to that tool, noted as it began."""
        return [entry["arguments"] for entry in self.entries() if entry["tool"] == tool]

    def release(self, tag):
        """End `slow(tag, …)` now."""
        Path(f"{self.ledger}.release-{tag}").touch()

    def reset(self):
        self.ledger.write_text("")
        for release in self.ledger.parent.glob("*.release-*"):
            release.unlink()


class HttpShop(Shop):
    """One process that outlives any worker, so registering it takes no time. Use it in a `with`."""

    def __init__(self, folder, transport="mcp"):
        """`transport` is the URL's path: mcp for streamable HTTP, or sse."""
        super().__init__(folder)
        self.transport = transport

    def __enter__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{self.transport}"
        self._start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._socket.close()

    @property
    def toolset(self):
        return {"kind": "mcp_sse" if self.transport == "sse" else "mcp_http", "url": self.url}

    def restart(self):
        """At the same address, with every session forgotten."""
        self.kill()
        self._start()

    def kill(self):
        with self._process:
            self._process.kill()

    def _start(self):
        descriptor = self._socket.fileno()
        self._process = subprocess.Popen(
            [sys.executable, SHOP, str(descriptor), self.transport],
            env=os.environ | {"SHOP_LEDGER": str(self.ledger)},
            stdin=subprocess.PIPE,
            pass_fds=[descriptor],
        )


def listed(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}} | fields


class OddServer(Shop):
    """A server that misbehaves as scripted, and starts at once. odd.py says what its tools do."""

    TOOLS = ("announce", "die", "environment", "flood", "hang", "plain", "raw", "reply")

    def __init__(self, folder):
        super().__init__(folder)
        self.folder = folder
        self.script()

    @property
    def toolset(self):
        return {"id": "odd", "kind": "mcp_stdio", "command": sys.executable, "args": ["-S", ODD, str(self.folder)]}

    def script(self, tools=None, **script):
        tools = [listed(name) for name in self.TOOLS] if tools is None else tools
        draft = self.folder / "draft.json"
        draft.write_text(json.dumps({"pages": {"": {"tools": tools}}} | script))
        draft.replace(self.folder / "script.json")
        return self

    def living(self):
        """The ids of the processes that it has started and that still run."""
        pids = {entry["arguments"].get("pid", entry["pid"]) for entry in self.entries()}
        return {pid for pid in pids if _is_running(pid)}


def _is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
