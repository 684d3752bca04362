"""What ten sockets that never read cost the server while 12 MB of answers stream, and ten more on replay."""

import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

from tests.benchmarks.rig.gauges import megabytes
from tests.support.model_server import ModelServer, Reply
from tests.support.stack import Stack

SOCKETS, ANSWERS = 10, 12
ANSWER = ("x" * 9_999 + " ") * 100
HANDSHAKE = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: " + "A" * 22 + "=="
)


def deaf_socket(client, chat, query=""):
    server = urlsplit(client.server)
    connection = socket.create_connection((server.hostname, server.port))
    headers = f"Host: {server.netloc}\r\nAuthorization: Bearer {client.token}\r\n{HANDSHAKE}"
    connection.sendall(f"GET /ws/v1/{chat}{query} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def run(model, sockets):
    """The server's size after the answers, and after the replays."""
    with Stack(workers=0) as stack, ExitStack() as connections:
        admin, models = stack.admin, [{"name": "fake", "context_window": 10**8}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=model.url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake")
        chat = f"chats/{admin.create('chats/', agent='helper')['id']}/"
        for _ in range(sockets):
            connections.enter_context(deaf_socket(admin, chat))
        for _ in range(ANSWERS):
            turn = admin.api.post(f"{chat}messages/", json={"content": "More"}).json()["run"]
            assert admin.api.get(f"runs/{turn['id']}/", params={"wait": 60}).json()["status"] == "completed"
        live = megabytes(stack.server)
        for _ in range(sockets):
            connections.enter_context(deaf_socket(admin, chat, "?after=0"))
        time.sleep(5)
        return live, megabytes(stack.server)


def measure():
    model = ModelServer()
    model.responder = lambda body: Reply(ANSWER)
    (alone, _), (live, replayed) = run(model, 0), run(model, SOCKETS)
    return {"alone_mb": alone, "live_over_alone": live / alone, "with_replays_over_alone": replayed / alone}
