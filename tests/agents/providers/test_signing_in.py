"""Azure's, Google's and Amazon's ways to sign in, each against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from agents.providers.transport import signing_in
from tests.agents.providers.paths import only
from tests.support.wire.anthropic import AnthropicServer
from tests.support.wire.server import KEY


@pytest.fixture
def issuer():
    """Gives the key that the wire servers take, as an access token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            server.asked.append(parse_qs(body or self.path.partition("?")[2]))
            token = {"access_token": KEY, "expires_in": 3600, "expires_on": str(2**32), "token_type": "Bearer"}
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(json.dumps(token if server.status == 200 else {"error": "invalid_grant"}).encode())

        def do_POST(self):
            self.do_GET()

    signing_in._token_for.cache_clear()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def service_account(issuer):
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    key = rsa.generate_private_key(65537, 2048).private_bytes(*forms).decode()
    return json.dumps(
        {"project_id": "acme", "client_email": "a@acme.test", "private_key": key, "token_uri": issuer.url}
    )


@pytest.mark.parametrize("is_claude", [False, True])
def test_vertex_signs_in_once_with_a_service_account(path_to, issuer, is_claude):
    path = path_to("vertex", AnthropicServer if is_claude else None).using(api_key=service_account(issuer))
    assert path.ask().text == path.ask().text == "ok"
    assert len(issuer.asked) == 1
    assert path.server.envelopes[0][0].startswith("/v1/projects/acme/locations/global/publishers/")


@only("vertex")
def test_a_refused_sign_in_names_the_cause(path, issuer):
    issuer.status = 400
    error = path.using(api_key=service_account(issuer)).failure()
    assert (error.code, "invalid_grant" in error.detail, path.server.requests) == ("bad_key", True, [])


@only("azure")
def test_azure_signs_in_with_a_managed_identity(path, issuer, monkeypatch):
    # As App Service sets them. The last keeps the library from trying any other source.
    monkeypatch.setenv("IDENTITY_ENDPOINT", issuer.url)
    monkeypatch.setenv("IDENTITY_HEADER", "made-up")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    path.using(api_key="", uses_cloud_identity=True).ask()
    assert path.server.envelopes[0][1]["Authorization"] == f"Bearer {KEY}"
    assert issuer.asked[0]["resource"] == ["https://cognitiveservices.azure.com"]


@only("azure")
def test_an_api_version_puts_the_deployment_into_the_address(path):
    path.ask()
    path.using(api_version="2025-04-01-preview").ask()
    assert [url for url, _ in path.server.envelopes] == [
        "/v1/openai/v1/chat/completions",
        "/v1/openai/deployments/gpt-4o/chat/completions?api-version=2025-04-01-preview",
    ]


@only("bedrock")
def test_bedrock_signs_with_the_workers_credentials_only_when_told_to(path, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of-a-role")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    assert path.using(api_key="").failure().code == "bad_key"
    assert path.using(uses_cloud_identity=True).ask().text == "ok"
    assert path.server.envelopes[-1][1]["X-Amz-Security-Token"] == "of-a-role"
