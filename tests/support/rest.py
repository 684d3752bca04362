"""REST APIs inside the tests' process."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated

from fastapi import Depends, FastAPI, Form, HTTPException, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from tests.support.mcp.remote import serving

KEYS = {"ada": "key-of-ada-51c9f0", "bob": "key-of-bob-7e22ab"}
ORDERS = {"A1": "ada", "A2": "ada", "B1": "bob"}


class Refund(BaseModel):
    amount: int
    note: str | None = None


class Orders:
    """A FastAPI service at which each of KEYS sees its own orders. `seen` holds (whose key, the `tag` it came with)."""

    def __init__(self):
        self.refunds, self.seen, self.receipts = [], [], []
        self.app = app = FastAPI()

        def customer(credentials: Annotated[object, Depends(HTTPBearer())]):
            if not (name := next((name for name, key in KEYS.items() if key == credentials.credentials), None)):
                raise HTTPException(401, f"Unknown key {credentials.credentials}")
            return name

        Customer = Annotated[str, Depends(customer)]

        @app.get("/orders", operation_id="list_orders")
        def list_orders(who: Customer, tag: str = ""):
            self.seen.append((who, tag))
            return [order for order, owner in ORDERS.items() if owner == who]

        @app.post("/orders/{order}/refund", operation_id="refund")
        def refund(who: Customer, order: str, refund: Refund):
            if ORDERS.get(order) != who:
                raise HTTPException(404, "No such order")
            self.refunds.append((who, order, refund.amount))
            return {"refunded": refund.amount}

        @app.post("/receipts", operation_id="add_receipts")
        async def add_receipts(files: list[UploadFile], order: Annotated[str, Form()]):
            self.receipts += [(order, file.filename, file.content_type, await file.read()) for file in files]

    @contextmanager
    def running(self):
        with serving(lambda origin: self.app) as self.url:
            self.toolset = {"id": "orders", "kind": "openapi", "spec_url": f"{self.url}/openapi.json"}
            yield self


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes


class Recorder(ThreadingHTTPServer):
    """Notes each request as it came. `replies` holds the next (status, headers, body), or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests, self.replies, self.pages = f"http://127.0.0.1:{self.server_port}", [], [], {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, admin, paths, top=None, **fields):
        spec = {"openapi": "3.0.3", "servers": [{"url": f"{self.url}/v1"}], "paths": paths} | (top or {})
        row = admin.create("toolsets/", id="api", kind="openapi", spec=json.dumps(spec), **fields)
        assert row["status"] == "ok", row
        return row


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(Received(self.command, self.path, self.headers, body))
        if page := server.pages.get(self.path.partition("?")[0]):
            reply = page(server.requests[-1]) if callable(page) else (200, {}, page)
        else:
            reply = server.replies.pop(0) if server.replies else (200, {}, "done")
        if reply:
            status, headers, body = reply
            body = body.encode() if isinstance(body, str) else body
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass
