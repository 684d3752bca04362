"""primer as users install it: outside the checkout, in an environment of its own, without the tests' packages."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support import stack as stacks
from tests.support.lab import Conversation, decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.people import http_client
from tests.support.waiting import eventually

pytestmark = [pytest.mark.services, pytest.mark.timeout(400)]

ROOT = Path(__file__).parents[2]
PAGES = ["/", "/agents/", "/chats/", "/graphs/_new/", "/harnesses/handbook/", "/admin/", "/api/v1/docs/"]


def uv(*arguments):
    subprocess.run(["uv", "--quiet", "--no-config", *arguments], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


def test_primer_runs_a_recipe_when_installed_from_a_wheel_and_from_git(tmp_path, monkeypatch, model_server):
    """They take turns in one environment, so that its packages are compiled only once."""
    uv("venv", venv := tmp_path / "venv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stacks, "PRIMER", [venv / "bin/primer"])
    monkeypatch.setattr(stacks, "PYTHON", venv / "bin/python")
    for source in (wheel, git_url):
        uv("pip", "install", "--python", venv, "--constraints", ROOT / "constraints.txt", source(tmp_path))
        check_the_install(model_server)
        uv("pip", "uninstall", "--python", venv, "primer")


def check_the_install(model_server):
    with stacks.Stack(workers=0) as stack, http_client(stack.url, follow_redirects=True) as browser:
        admin, models = stack.admin, [{"name": "fake", "context_window": 100_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        admin.create("harnesses/", source="recipe:handbook")
        admin.create("policies/", toolset="knowledge", tool="search", otherwise="ask")
        ok(admin.api.put("collections/handbook/documents/leave.md", content=b"You get 28 days of holiday."), 202)
        eventually(lambda: ok(admin.api.get("collections/handbook/search/?q=holiday"))["results"], 60)
        chat = Conversation(admin, "chats", admin.create("chats/", agent="handbook")["id"])
        run = chat.say(play(call("knowledge__search", query="holiday"), "28 days [1]."))["id"]
        ok(decide(admin, *open_items(admin, run)))
        assert settled(admin, run)["status"] == "completed"
        assert chat.messages()[-1]["citations"][0]["document"] == "leave.md"

        stacks.log_in(browser)
        assets = set()
        for path in [*PAGES, f"/chats/{chat.id}/"]:
            page = browser.get(path)
            assert (page.status_code, page.url.path) == (200, path)
            assets.update(re.findall(r'"(/static/[^"#]+)', page.text))
        assert {"/static/console/primer.css", "/static/admin/css/base.css"} < assets
        assert [asset for asset in assets if browser.get(asset).status_code != 200] == []
