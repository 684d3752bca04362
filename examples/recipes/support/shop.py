"""A sample order system, which keeps its orders in memory: python shop.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

ORDERS: dict[str, dict[str, Any]] = {
    "A17": {"item": "Desk lamp", "status": "shipped", "paid": 45, "refunded": 0},
    "B42": {"item": "Standing desk", "status": "delivered", "paid": 620, "refunded": 0},
}
ORDER = {"name": "order", "in": "path", "required": True, "schema": {"type": "string"}}
REFUND = {"type": "object", "required": ["amount"], "properties": {"amount": {"type": "number", "minimum": 0.01}}}
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Sample shop", "version": "1"},
    "paths": {
        "/orders/{order}": {"get": {"operationId": "get_order", "summary": "Look up an order", "parameters": [ORDER]}},
        "/orders/{order}/refund": {
            "post": {
                "operationId": "refund_order",
                "summary": "Pay money back for an order",
                "parameters": [ORDER],
                "requestBody": {"required": True, "content": {"application/json": {"schema": REFUND}}},
            }
        },
    },
}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        found = SPEC if self.path == "/openapi.json" else ORDERS.get(self.path.removeprefix("/orders/"))
        self.answer(200 if found else 404, found or {"error": "There is no such order."})

    def do_POST(self) -> None:
        amount = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["amount"]
        order = ORDERS.get(self.path.removeprefix("/orders/").removesuffix("/refund"))
        if order is None or order["refunded"] + amount > order["paid"]:
            self.answer(422, {"error": "There is no such order, or that is more than is left to refund."})
        else:
            order["refunded"] += amount
            self.answer(200, order)

    def answer(self, status: int, body: Any) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8100), Shop)
    sys.stdout.write(f"http://127.0.0.1:{server.server_port}/openapi.json\n")
    sys.stdout.flush()
    server.serve_forever()
