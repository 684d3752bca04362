"""MCP servers with a URL, inside the tests' process."""

import json
import queue
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn

from tests.support.mcp import listed

MODERN = "2026-07-28"
COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
CAPABILITIES = {"capabilities": {"tools": {"listChanged": True}}}


@contextmanager
def serving(make_app):
    """Run an ASGI app of the SDK's, which is made from its origin. Gives the origin."""
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = uvicorn.Server(uvicorn.Config(make_app(origin), log_config=None, timeout_graceful_shutdown=0))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    try:
        yield origin
    finally:
        server.should_exit = True


class ScriptedServer(ThreadingHTTPServer):
    """Streamable HTTP, written out by hand. It speaks one era, and refuses the other's greeting with `refusal`.

    `replies` holds what the next calls get: a message's fields, or a function from id to (status, type, body).
    """

    def __init__(self, is_modern, refusal=-32020):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.is_modern, self.refusal = is_modern, refusal
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.tools, self.replies, self.requests, self.listeners = [listed("act")], [], [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.drop_listeners()
        self.shutdown()
        self.server_close()

    def register(self, admin):
        row = admin.create("toolsets/", id="remote", kind="mcp_http", url=self.url)
        assert row["status"] == "ok", row

    def sent(self, method):
        """The headers of each request with that method."""
        return [headers for name, headers in self.requests if name == method]

    def drop_listeners(self):
        while self.listeners:
            self.listeners.pop().put(None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server, method, self.id = self.server, request["method"], request.get("id")
        server.requests.append((method, self.headers))
        if self.id is None:
            self.respond(202, "text/plain", "")
        elif method == ("initialize" if server.is_modern else "server/discover"):
            self.refuse()
        elif method == "initialize":
            about = {"protocolVersion": "2025-11-25", "serverInfo": {"name": "scripted", "version": "1"}}
            self.message(result=CAPABILITIES | about)
        elif method == "server/discover":
            self.message(result=COMPLETE | CAPABILITIES | {"supportedVersions": [MODERN]})
        elif method == "tools/list":
            self.message(result=COMPLETE | {"tools": server.tools})
        elif method == "subscriptions/listen":
            self.listen()
        elif not server.replies:
            self.message(result=COMPLETE | {"content": [{"type": "text", "text": "done"}]})
        elif callable(reply := server.replies.pop(0)):
            self.respond(*reply(self.id))
        else:
            self.message(**reply)

    def refuse(self):
        if self.server.refusal > 0:
            self.respond(self.server.refusal, "text/plain", "No")
        else:
            self.message(error={"code": self.server.refusal, "message": "Not this way"})

    def listen(self):
        self.server.listeners.append(ending := queue.Queue())
        params = {
            "_meta": {"io.modelcontextprotocol/subscriptionId": self.id},
            "notifications": {"toolsListChanged": True},
        }
        notice = {"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}
        self.respond(200, "text/event-stream", f"data: {json.dumps(notice)}\n\n")
        ending.get()

    def message(self, **fields):
        body = json.dumps({"jsonrpc": "2.0", "id": self.id} | fields)
        self.respond(400 if "error" in fields else 200, "application/json", body)

    def respond(self, status, content_type, body):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            if not self.server.is_modern:
                self.send_header("Mcp-Session-Id", "one")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
