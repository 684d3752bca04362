"""An HTTP server and an SMTP server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.stack import free_port
from tests.support.waiting import eventually


@dataclass
class Request:
    path: str
    headers: object
    content: bytes

    @property
    def json(self):
        return json.loads(self.content or "{}")


@dataclass
class Answer:
    status: int = 200
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


class Listener:
    """Use it in a `with`. It gives the `answers` in turn, and then 200."""

    def __init__(self):
        self.requests, self.answers = [], deque()

    def answer(self, request):
        return self.answers.popleft() if self.answers else Answer()

    def __enter__(self):
        listener = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = Request(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
                answer = listener.answer(request)
                listener.requests.append(request)
                self.send_response(answer.status)
                for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(answer.body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Mailbox:
    """Use it in a `with`. It gives the `refusals` in turn, and then takes each mail."""

    def __enter__(self):
        self.mails, self.refusals = [], deque()
        self._server = Controller(self, "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=30)
        self._server.start()
        self.url = f"smtp://127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.popleft()
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def to(self, address):
        """The first mail for that address alone."""
        return eventually(lambda: [mail for recipients, mail in self.mails if recipients == [address]])[0]
