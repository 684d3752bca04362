"""Takes primer's outgoing webhooks on port 8026, checks their signature and prints each once.

python examples/bridges/receiver.py SECRET
"""

import hmac
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

seen: set[str] = set()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        expected = "sha256=" + hmac.new(sys.argv[1].encode(), body, "sha256").hexdigest()
        is_signed = hmac.compare_digest(expected.encode(), self.headers.get("X-Hub-Signature-256", "").encode())
        if is_signed and (delivery := json.loads(body))["id"] not in seen:
            seen.add(delivery["id"])
            print(json.dumps(delivery, indent=2), flush=True)  # noqa: T201
        self.send_response(204 if is_signed else 401)
        self.end_headers()


HTTPServer(("127.0.0.1", 8026), Receiver).serve_forever()
