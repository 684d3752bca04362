"""An HTTP server and an SMTP server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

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
    body: dict | bytes = field(default_factory=dict)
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
                request = Request(self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                answer = listener.answer(request)
                listener.requests.append(request)
                self.send_response(answer.status)
                for name, value in ({"Content-Type": "application/json"} | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode())

            do_GET = do_HEAD = do_POST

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
    """Use it in a `with`. It gives the `refusals` in turn, and then takes each mail.

    With a `login`, it takes mail only after that one. `logins` holds each that was tried.
    """

    def __init__(self, scheme="smtp", tls=None, login=None):
        self.scheme, self.login, self.logins = scheme, login, []
        self._options = {"smtp+tls": {"tls_context": tls, "require_starttls": True}, "smtps": {"ssl_context": tls}}.get(
            scheme, {}
        )
        if login:
            # aiosmtpd counts only STARTTLS as TLS.
            self._options |= {"authenticator": self._check, "auth_require_tls": scheme == "smtp+tls"}

    def _check(self, server, session, envelope, mechanism, given):
        self.logins.append(tried := (given.login.decode(), given.password.decode()))
        is_right = tried == self.login
        return AuthResult(success=is_right, handled=False, message=None if is_right else f"535 {tried[1]} is wrong.")

    def __enter__(self):
        self.mails, self.refusals = [], deque()
        self._server = Controller(
            self, "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=30, **self._options
        )
        self._server.start()
        self.url = f"{self.scheme}://127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.login and not session.authenticated:
            return "530 Log in first"
        if self.refusals:
            return self.refusals.popleft()
        self.mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"

    def to(self, address):
        """The first mail for that address alone."""
        return eventually(lambda: [mail for recipients, mail in self.mails if recipients == [address]])[0]
