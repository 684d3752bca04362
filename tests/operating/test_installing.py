"""primer as users install it: outside the checkout, in an environment of its own, without the tests' packages."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support import stack as stacks
from tests.support.lab import Conversation, decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.people import http_client

pytestmark = [pytest.mark.services, pytest.mark.timeout(400)]

ROOT = Path(__file__).parents[2]
PAGES = ["/", "/agents/", "/chats/", "/graphs/_new/", "/admin/", "/api/v1/docs/"]


def uv(*arguments):
    subprocess.run(["uv", "--quiet", "--no-config", *arguments], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_primer_does_the_main_job(source, tmp_path, monkeypatch, model_server):
    uv("venv", tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", "--constraints", ROOT / "constraints.txt", source(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stacks, "PRIMER", [tmp_path / "venv/bin/primer"])
    with stacks.Stack(workers=0) as stack, http_client(stack.url, follow_redirects=True) as browser:
        admin, models = stack.admin, [{"name": "fake", "context_window": 100_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        admin.create("agents/", id="clock", provider="lab", model="fake", tools=["system__current_time"])
        admin.create("policies/", toolset="system", tool="current_time", otherwise="ask")
        chat = Conversation(admin, "chats", admin.create("chats/", agent="clock")["id"])
        run = chat.say(play(call("system__current_time"), "It is late."))["id"]
        ok(decide(admin, *open_items(admin, run)))
        assert settled(admin, run)["output"] == "It is late."

        stacks.log_in(browser)
        assets = set()
        for path in [*PAGES, f"/chats/{chat.id}/"]:
            page = browser.get(path)
            assert (page.status_code, page.url.path) == (200, path)
            assets.update(re.findall(r'"(/static/[^"#]+)', page.text))
        assert {"/static/console/primer.css", "/static/admin/css/base.css"} < assets
        assert [asset for asset in assets if browser.get(asset).status_code != 200] == []
