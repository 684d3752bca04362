"""One server behind a proxy and a private authority. `localhost` is reached through the proxy, and 127.0.0.1 is not."""

import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import certifi
import httpx
import pytest

from tests.support.harnesses import Folder
from tests.support.identity import CLIENT_ID, CLIENT_SECRET, IdentityProvider
from tests.support.lab import ok, settled, start_session
from tests.support.listeners import Answer, Listener, Mailbox
from tests.support.mcp import OddServer
from tests.support.mcp.vault import Vault
from tests.support.model_server import ModelServer, call, play
from tests.support.network import Authority, Gateway, Proxy
from tests.support.stack import PRIMER, Stack, log_in
from tests.support.waiting import eventually
from tests.support.wire.anthropic import AnthropicServer
from tests.support.wire.openai import OpenAIServer
from tests.support.wire.server import KEY

PROXIED, DIRECT = "localhost", "127.0.0.1"
either_way = pytest.mark.parametrize("host", [PROXIED, DIRECT], ids=["proxied", "exempt"])


class Company:
    def __init__(self, folder, cleanup):
        self.cleanup, self.authority = cleanup, Authority(folder)
        self.model = ModelServer()
        self.proxy = cleanup.enter_context(Proxy())
        self.identity, self.collector, self.hub = map(
            cleanup.enter_context, [IdentityProvider(), Listener(), Listener()]
        )
        cleanup.callback(self.identity.shutdown)
        self.identity.issuer = self.behind_gateway(self.identity.issuer, PROXIED)
        self.addresses = {"hub": self.behind_gateway(self.hub.url, PROXIED).rstrip("/")}
        self.addresses["collector"] = self.behind_gateway(self.collector.url, PROXIED)
        self.stack = Stack(
            workers=0,
            SSL_CERT_FILE=str(self.authority.file),
            PRIMER_OIDC_ISSUER=self.identity.issuer,
            PRIMER_OIDC_CLIENT_ID=CLIENT_ID,
            PRIMER_OIDC_CLIENT_SECRET=CLIENT_SECRET,
            OTEL_EXPORTER_OTLP_ENDPOINT=self.addresses["collector"],
            OTEL_BSP_SCHEDULE_DELAY="50",
            PRIMER_SEARCH_MODEL="tests/embedder",
            HF_ENDPOINT=self.addresses["hub"],
            HF_HOME=str(folder / "hub"),
        )
        self.stack.env = {name: value for name, value in self.stack.env.items() if "_proxy" not in name.lower()}
        self.stack.env |= {"HTTPS_PROXY": self.proxy.address, "HTTP_PROXY": self.proxy.address}
        self.stack.env["NO_PROXY"] = "*.example.com, 127.0.0.0/8"
        self.admin = cleanup.enter_context(self.stack).admin
        trusting = ssl.create_default_context(cafile=self.authority.file)
        self.browser = cleanup.enter_context(httpx.Client(base_url=self.stack.url, verify=trusting, trust_env=False))

    def behind_gateway(self, url, host):
        return self.gateway(url).address(host)

    def gateway(self, url=""):
        gateway = self.cleanup.enter_context(Gateway(self.authority.server_context(), url))
        self.proxy.allowed.add(gateway.port)
        return gateway

    def way_to(self, url):
        return PROXIED if httpx.URL(url).port in self.proxy.asked else DIRECT

    def call(self, tool, **arguments):
        """The call, as an agent makes it."""
        agent = add_agent(self, "openai_compatible", self.model.url, "fake", tools=[tool])
        session = start_session(self.admin, agent=agent["id"], input=play(call(tool, **arguments)))
        return settled(self.admin, session.first_run)["tool_calls"][0]

    def delivery(self, **fields):
        bridge = self.admin.create("bridges/", **fields)["id"]
        self.admin.api.post(f"bridges/{bridge}/test/")

        def attempted():
            rows = ok(self.admin.api.get("deliveries/", params={"bridge": bridge}))["results"]
            return next((row for row in rows if row["status"] not in ("queued", "sending")), None)

        row = eventually(attempted)
        self.admin.api.delete(f"bridges/{bridge}/")
        return row


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Company(tmp_path_factory.mktemp("company"), cleanup)


def add_agent(company, kind, url, model, **fields):
    models = [{"name": model, "context_window": 8192}]
    provider = company.admin.create("providers/", kind=kind, base_url=url, api_key=KEY, models=models)
    return company.admin.create("agents/", provider=provider["id"], model=model, **fields)


@either_way
@pytest.mark.parametrize(
    ("kind", "wire"), [("openai_compatible", OpenAIServer), ("openai", OpenAIServer), ("anthropic", AnthropicServer)]
)
@pytest.mark.slow
def test_a_model_and_the_trace_of_its_run(company, host, kind, wire):
    company.cleanup.callback((server := wire()).stop)
    agent = add_agent(company, kind, url := company.behind_gateway(server.url, host), server.model)
    company.collector.requests.clear()
    run = settled(company.admin, start_session(company.admin, agent=agent["id"], input="Hi").first_run)
    assert (run["output"], company.way_to(url)) == ("ok", host), run["error"]
    eventually(lambda: company.collector.requests)
    assert company.way_to(company.addresses["collector"]) == PROXIED


@pytest.mark.slow
def test_hugging_face_and_then_a_providers_embeddings(company):
    server, texts = company.model, []
    server.embedder = lambda more: texts.extend(more) or [[1.0, 0.0] for _ in more]
    agent = add_agent(company, "openai_compatible", url := company.behind_gateway(server.url, PROXIED), "fake")

    def searched(seen):
        return eventually(lambda: company.admin.api.get("search/", params={"query": "refund"}) and seen())

    searched(lambda: [request for request in company.hub.requests if request.path.startswith("/tests/embedder/")])
    ok(company.admin.api.put("search/settings/", json={"provider": agent["provider"], "model": "fake"}))
    searched(lambda: texts)
    assert {company.way_to(url), company.way_to(company.addresses["hub"])} == {PROXIED}


@either_way
@pytest.mark.parametrize("kind", ["mcp_http", "mcp_sse"])
@pytest.mark.slow
def test_an_mcp_server_and_its_oauth(company, host, kind):
    gateway = company.gateway()
    with Vault(kind, public_origin=gateway.address(host)) as vault:
        gateway.url = vault.origin
        path = f"toolsets/{company.admin.create('toolsets/', kind=kind, url=vault.url)['id']}/"
        company.browser.cookies.clear()
        log_in(company.browser)
        company.browser.get(ok(company.admin.api.post(f"{path}connect/"))["url"], follow_redirects=True)
        eventually(lambda: ok(company.admin.api.get(path))["status"] == "ok")
    assert company.way_to(vault.url) == host


@pytest.mark.slow
def test_a_stdio_server_gets_the_settings_and_the_model_no_password(company, tmp_path):
    OddServer(tmp_path).register(company.admin, env={"HTTP_PROXY": "http://127.0.0.1:9"})
    seen = json.loads(company.call("odd__environment")["result"])
    proxy = f"http://{company.proxy.address.replace(Proxy.PASSWORD, '[hidden]')}"
    assert (seen["HTTPS_PROXY"], seen["https_proxy"], seen["NODE_USE_ENV_PROXY"]) == (proxy, proxy, "1")
    assert (seen["HTTP_PROXY"], seen.get("http_proxy")) == ("http://127.0.0.1:9", None)
    assert seen["NO_PROXY"] == seen["no_proxy"] == ".example.com,example.com,127.0.0.0/8"
    [bundle] = {seen[name] for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")}
    trusted, public, private = (
        set(ssl.create_default_context(cafile=file).get_ca_certs(binary_form=True))
        for file in (bundle, certifi.where(), company.authority.file)
    )
    assert trusted >= public | private


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=pytest.mark.npm)])
@pytest.mark.slow
def test_a_stdio_servers_own_requests_work(company, language):
    with Listener() as site:
        url = company.behind_gateway(site.url, PROXIED)
        program = {
            "python": [sys.executable, "-c", "import sys, urllib.request; urllib.request.urlopen(sys.argv[1], b'{}')"],
            "node": [shutil.which("node"), "-e", "fetch(process.argv[1], {method: 'POST', body: '{}'})"],
        }[language]
        row = company.admin.create("toolsets/", kind="mcp_stdio", command=program[0], args=[*program[1:], url])
        assert site.requests, row["stderr"]
    # Only a newer Node takes a proxy from its environment.
    assert language == "node" or company.way_to(url) == PROXIED


@either_way
@pytest.mark.slow
def test_git(company, host, tmp_path):
    folder = Folder(tmp_path).write(
        {"harness.yaml": "id: pack", "policies/p.yaml": "toolset: web\ntool: fetch\notherwise: ask"}
    )
    commit = folder.commit()
    folder.git("update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / ".git")) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        url = company.behind_gateway(f"http://127.0.0.1:{site.server_port}/", host)
        plan = company.admin.api.post("harnesses/", json={"source": url, "preview": True})
        site.shutdown()
    assert (ok(plan)["revision"], company.way_to(url)) == (commit, host)


@pytest.mark.slow
def test_single_sign_on(company):
    company.identity.claims = {"sub": "sam", "groups": ["primer-members"]}
    company.browser.cookies.clear()
    company.browser.get("/login/sso/", follow_redirects=True)
    assert ok(company.browser.get("/api/v1/me/"))["username"] == "sam"
    assert company.way_to(company.identity.issuer) == PROXIED


@either_way
@pytest.mark.parametrize("kind", ["webhook", "slack"])
@pytest.mark.slow
def test_a_bridge(company, host, kind):
    agent = add_agent(company, "openai_compatible", "http://127.0.0.1:9/v1", "fake")["id"]
    fields = {"agent": agent, "token": "xoxb-token", "channel": "C1"} if kind == "slack" else {}
    with Listener() as receiver:
        receiver.answers.append(Answer(body={"ok": True}))
        url = company.behind_gateway(receiver.url, host)
        delivery = company.delivery(kind=kind, url=url, secret="sunflower", **fields)
    assert (delivery["status"], company.way_to(url)) == ("delivered", host), delivery["error"]


@pytest.mark.slow
def test_mail_trusts_the_authority(company):
    with Mailbox("smtps", company.authority.server_context()) as mailbox:
        addresses = {"sender": "primer@example.com", "recipients": ["team@example.com"]}
        assert company.delivery(kind="email", url=mailbox.url, **addresses)["status"] == "delivered"


@pytest.mark.slow
def test_a_refusal_by_the_proxy_is_named_without_its_password(company):
    with Listener() as receiver:
        url = company.behind_gateway(receiver.url, PROXIED)
        company.proxy.allowed.remove(httpx.URL(url).port)
        errors = [company.delivery(kind="webhook", url=url, secret="sunflower")["error"]]
        errors.append(company.admin.create("toolsets/", kind="mcp_http", url=url)["problem"])
    assert all("proxy" in error and "403" in error and Proxy.PASSWORD not in error for error in errors), errors
    assert Proxy.PASSWORD not in company.stack.logs()


@pytest.mark.slow
def test_a_certificate_from_another_authority_is_refused(company, tmp_path):
    with Listener() as receiver, Gateway(Authority(tmp_path).server_context(), receiver.url) as gateway:
        errors = [company.delivery(kind="webhook", url=gateway.address(DIRECT), secret="sunflower")["error"]]
        errors.append(company.admin.create("toolsets/", kind="mcp_http", url=gateway.address(DIRECT))["problem"])
    assert all("certificate verify failed" in error for error in errors) and not receiver.requests


@pytest.mark.slow
def test_web_fetch_takes_no_proxy_and_still_refuses_a_private_address(company):
    with Listener() as site:
        url = company.behind_gateway(site.url, PROXIED)
        assert "not a public address" in company.call("web__fetch", url=url)["result"]
        assert site.requests == []
        company.admin.create("allowed-hosts/", host=httpx.URL(url).netloc.decode())
        assert company.call("web__fetch", url=url)["status"] == "succeeded"
    assert company.way_to(url) == DIRECT


@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_FILE", "/no/such/file.pem"), ("HTTPS_PROXY", "socks5://ada:sunflower@127.0.0.1:9")]
)
def test_a_setting_that_cannot_work_stops_the_start(tmp_path, name, value):
    env = {"PATH": os.environ["PATH"], "PRIMER_DATA_DIR": str(tmp_path), name: value}
    ended = subprocess.run([*PRIMER, "doctor"], env=env, capture_output=True, text=True, check=False)
    assert ended.stderr.startswith(f"Error: {name} must") and "sunflower" not in ended.stderr
