"""An OpenID Connect provider on loopback. It signs in whoever `claims` describes, and insists on PKCE."""

import hashlib
import json
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "primer", "client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "one"})


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Endpoints)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.claims, self.userinfo, self.asked = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Endpoints(BaseHTTPRequestHandler):
    def do_GET(self):
        provider = self.server
        path, _, query = self.path.partition("?")
        if path == "/authorization":
            provider.asked = asked = dict(parse_qsl(query))
            self.answer(
                {}, 302, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        elif path == "/keys":
            self.answer({"keys": [provider.key.as_dict(private=False)]})
        elif path == "/userinfo":
            self.answer({"sub": provider.claims["sub"]} | provider.userinfo)
        else:
            urls = {f"{name}_endpoint": f"{provider.issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            signing = {"jwks_uri": f"{provider.issuer}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
            self.answer({"issuer": provider.issuer} | urls | signing)

    def do_POST(self):
        provider, now = self.server, int(time.time())
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge = urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        basic = "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if challenge != provider.asked["code_challenge"] or self.headers["Authorization"] != basic:
            self.answer({"error": "invalid_grant"}, 400)
            return
        claims = {
            "iss": provider.issuer,
            "aud": CLIENT_ID,
            "iat": now,
            "exp": now + 60,
            "nonce": provider.asked["nonce"],
        }
        id_token = jwt.encode({"alg": "ES256", "kid": "one"}, claims | provider.claims, provider.signing_key)
        self.answer({"access_token": "a", "token_type": "Bearer", "id_token": id_token})

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
