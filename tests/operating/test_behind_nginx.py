import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.pages import submit
from tests.support.people import http_client
from tests.support.stack import PASSWORD, Process, Stack, free_port, program

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]
SELF_SIGNED = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"


def start_nginx(stack, port):
    """On deploy/nginx.conf, with only its addresses and paths changed."""
    folder, site = stack.folder, (ROOT / "deploy/nginx.conf").read_text()
    subprocess.run(SELF_SIGNED.split(), cwd=folder, check=True, capture_output=True)
    for example, ours in {
        "127.0.0.1:8000": stack.url.removeprefix("http://"),
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/primer": str(folder),
    }.items():
        assert example in site
        site = site.replace(example, ours)
    scratch = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch} {site} }}")
    command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    stack.own(Process(command, folder / "nginx.log", "RLIMIT_NOFILE")).start()


def test_the_console_works_over_tls(new_context, model_server):
    public = f"https://localhost:{(port := free_port())}"
    with Stack(workers=0, PRIMER_PUBLIC_URL=public) as stack:
        start_nginx(stack, port)
        assert f"one-time link: {public}/setup/" in stack.logs()
        models = [{"name": "fake", "context_window": 100_000}]
        stack.admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        chat = stack.admin.create("chats/", agent=stack.admin.create("agents/", provider="lab", model="fake")["id"])
        model_server.will("Streamed through the proxy.")

        page = new_context(ignore_https_errors=True).new_page()
        page.goto(f"{public}/chats/{chat['id']}/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        with page.expect_websocket(lambda socket: socket.url.startswith(f"wss://localhost:{port}/ws/v1/chats/")):
            page.get_by_role("button", name="Sign in").click()
        page.get_by_role("textbox", name="Message").fill("Hello")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Streamed through the proxy.").filter(visible=True)).to_be_visible(timeout=20_000)
        assert {cookie["secure"] for cookie in page.context.cookies()} == {True}

        with http_client(public) as client:
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get("/login/").text)[1]
            form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
            assert client.post("/login/", data=form, headers={"Origin": "https://other.example"}).status_code == 403
            assert client.post("/login/", data=form, headers={"Origin": public}).status_code == 302

        check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
        checked = subprocess.run(check, env=stack.env, text=True, capture_output=True)
        assert checked.returncode == 0, checked.stderr


def test_a_stranger_locks_out_only_their_own_address():
    public = f"https://127.0.0.1:{(port := free_port())}"

    def sign_in(address, password, claimed):
        transport = httpx.HTTPTransport(local_address=address, verify=False)
        with http_client(public, transport=transport, headers={"Origin": public, "X-Forwarded-For": claimed}) as client:
            return submit(client, "/login/", username="admin", password=password).status_code

    with Stack(workers=0, PRIMER_PUBLIC_URL=public) as stack:
        start_nginx(stack, port)
        stack.primer("createuser", "admin")

        assert [sign_in("127.0.0.2", "wrong", f"127.0.0.{3 + n}") for n in range(5)] == [200] * 4 + [429]
        assert sign_in("127.0.0.3", PASSWORD, "127.0.0.2") == 302
