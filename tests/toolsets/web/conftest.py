import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from toolsets.web.models import AllowedHost


class Site(ThreadingHTTPServer):
    """A web server on loopback, which counts its connections."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.pages = {}
        self.connections = 0
        self.closing = threading.Event()

    def serve(self, body=b"", path="/", status=200, content_type="text/html", **headers):
        """`body` is bytes, or an iterator of them. Returns the page's URL."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = status, headers | {"Content-Type": content_type}, [body] if isinstance(body, bytes) else body
        return f"http://{self.host}{path}"


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        status, headers, blocks = self.server.pages[self.path]
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for block in blocks:
            self.wfile.write(block)


def running_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.closing.set()
        site.shutdown()


@pytest.fixture
def private_site():
    yield from running_site()


@pytest.fixture
def site():
    for site in running_site():
        AllowedHost(host=site.host).commit(None)
        yield site
