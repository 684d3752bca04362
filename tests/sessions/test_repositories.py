import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.workspaces.models import Repository, Workspace
from agents.workspaces.snapshots import comparing
from agents.workspaces.snapshots.store import Snapshots
from sessions.triggers.retention import prune_clones
from tests.support.harnesses import Folder
from tests.support.hooks import SECRET, deliver
from tests.support.lab import Conversation, ok, settled, start_session
from tests.support.model_server import Reply, call, play
from tests.support.repositories import contents, git, make_repository, served, write
from tests.support.waiting import eventually

TOKEN = "the-repository-token"
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "check.py": "from calc import add\n\nassert add(2, 2) == 4\n",
    ".gitignore": "__pycache__/\n",
}


def patch_of(person, session, **query):
    return ok(person.api.get(f"{session.path}changes/", params=query))["patch"]


def refusal(response):
    (error,) = response.json()["errors"]
    return response.status_code, error["attr"] or error["code"]


@pytest.mark.sandbox
def test_a_webhook_has_a_failing_test_fixed_and_the_patch_applies(lab, admin, operator, nobody, tmp_path):
    origin = make_repository(tmp_path / "origin", PROJECT)
    admin.create("repositories/", id="calc", url=str(origin))
    lab.agent("coder", tools=["workspace__exec"])
    hook = {"kind": "webhook", "secret": SECRET, "input": "Fix: {{ body.title }}"}
    admin.create("triggers/", id="fix", agent="coder", repository="calc", ref="main", **hook)
    commands = ["python3 check.py", "sed -i 's/a - b/a  +  b/' calc.py", "python3 check.py && git commit -qam Fix"]
    lab.model.will(*(Reply(calls=[("workspace__exec", {"command": each})]) for each in commands), "Fixed.")

    session = Conversation(operator, "sessions", ok(deliver(nobody, "fix", {"title": "add"}), 202)["session"])
    failing, _, passing = (each["result"] for each in settled(operator, session.read()["run"])["tool_calls"])
    assert ("AssertionError" in failing, "Error" in passing, "fatal" in passing) == (True, False, False)

    assert "__pycache__" in patch_of(operator, session)
    download = operator.browser.get(f"/{session.path}patch/?without_ignored")
    git(origin, "apply", given=download.content)
    assert git(origin, "status", "--short", "--ignored") == "M calc.py"
    assert subprocess.run([sys.executable, "check.py"], cwd=origin, check=False).returncode == 0


def test_the_patch_holds_every_kind_of_change_and_runs_nothing_of_the_agents(lab, admin, member, tmp_path, monkeypatch):
    before = {
        "crlf.txt": b"a\r\nb\r\n",
        "latin.txt": b"caf\xe9\n",
        "gone": "x\n",
        "run.sh": "true\n",
        "turns": "file\n",
    }
    before |= {"was-file": "x", "data.bin": b"\0\1", ".gitignore": "*.log\n", "last": "a\n"}
    origin = make_repository(tmp_path / "origin", before | {".gitattributes": "kept eol=crlf\n", "kept": "a\n"})
    admin.create("repositories/", id="app", url=f"file://{origin}")
    made = member.create("workspaces/", id="desk", repository="app")
    assert (made["status"], made["commit"]) == ("ready", git(origin, "rev-parse", "HEAD"))
    assert member.api.put("workspaces/desk/files/earlier", content=b"Not the session's\n").is_success
    write(origin, {"earlier": "Not the session's\n"})
    lab.agent()
    session = start_session(member, agent="helper", input="Go", workspace="desk")
    settled(member, session.first_run)
    assert patch_of(member, session) == ""

    folder, marker = Workspace.objects.get().folder(), tmp_path / "ran"
    (tmp_path / "private").write_text("top secret")
    for name in ("gone", "turns", "was-file"):
        (folder / name).unlink()
    odd = ['q"uote\\', "new\nline", "é ü.txt", "-dash", " space ", os.fsdecode(b"\xff"), ":(top)*"]
    write(folder, {"crlf.txt": b"a\r\nc\r\n", "latin.txt": b"th\xe9\n", "data.bin": b"\0\2" * 999, "last": "a\nb"})
    write(folder, dict.fromkeys(odd, "diff --git a/x b/x\n") | {"empty": "", "was-file/in": "x", "a.log": "noise"})
    make_repository(folder / "nested", {"inner.txt": "nested\n"})
    (folder / "run.sh").chmod(0o755)
    (folder / "turns").symlink_to(tmp_path / "private")
    (folder / "out").symlink_to(tmp_path)
    (folder / "latin-link").symlink_to(os.fsdecode(b"caf\xe9"))
    os.mkfifo(folder / "pipe")
    trap = f"touch {marker}; cat"
    config = f'[core]\nfsmonitor = "{trap}"\n[filter "x"]\nclean = "{trap}"\n[diff "x"]\ntextconv = "{trap}"\n'
    write(folder, {".git/config": config, "nested/.git/config": config, ".gitattributes": "* filter=x diff=x\n"})
    write(folder, {".gitignore": "*\n"})

    patch = patch_of(member, session)
    assert "top secret" not in patch
    git(origin, "apply", given=patch.encode())
    assert contents(origin) == contents(folder)
    tidy = patch_of(member, session, without_ignored=True)
    assert ("a.log" in tidy, "inner.txt" in tidy) == (False, True)
    page = member.browser.get(f"/{session.path}changes/").text
    assert all(words in page for words in ("Download patch", "<ins>c</ins>", "1 of them in .gitignore", "executable"))
    assert not marker.exists()

    monkeypatch.setattr(comparing, "MAX_PATCHED_BYTES", 100)
    assert refusal(member.api.get(f"{session.path}changes/")) == (413, "too_large")
    later = start_session(member, agent="helper", input="Go", workspace="desk")
    settled(member, later.first_run)
    assert member.api.delete(session.path).is_success
    last = start_session(member, agent="helper", input="Go", workspace="desk")
    settled(member, last.first_run)
    assert (patch_of(member, later), set(Snapshots(Workspace.objects.get()).names())) == ("", {later.id, last.id})


@pytest.mark.sandbox
def test_a_reader_gets_none_of_what_others_change_in_the_workspace(lab, member, operator):
    lab.agent(tools=["workspace__exec"])
    member.create("workspaces/", id="desk")
    for name in ("old", "notes/private", "rules"):
        assert member.api.put(f"workspaces/desk/files/{name}", content=b"Before\n").is_success

    def run(command):
        asked = play(call("workspace__exec", command=command))
        session = start_session(member, agent="helper", input=asked, workspace="desk")
        assert settled(member, session.first_run)["status"] == "completed"
        return session

    def seen_by(person):
        changes = ok(person.api.get(f"{shared.path}changes/"))
        return re.findall(r"^diff --git a/(\S+)", changes["patch"], re.MULTILINE), changes["is_partial"]

    shared = run("touch fix both .hidden; rm old")
    ok(member.api.patch(shared.path, json={"shared_with": {"users": ["operator"]}}))
    assert seen_by(operator) == ([".hidden", "both", "fix", "old"], False)
    assert member.api.put("workspaces/desk/files/both", content=b"secret\n").is_success
    assert member.api.delete("workspaces/desk/files/notes?recursive=true").is_success
    assert seen_by(operator) == ([".hidden", "fix", "old"], True)
    later = run("echo secret > .hidden")
    assert seen_by(operator) == (["fix", "old"], True)
    for gone in (later, run("rm rules")):
        assert member.api.delete(gone.path).is_success
    assert seen_by(operator) == (["fix", "old"], True)
    page, download = (operator.browser.get(f"/{shared.path}{part}/").text for part in ("changes", "patch"))
    assert "are left out" in page and "secret" not in page + download
    assert seen_by(member) == ([".hidden", "both", "fix", "notes/private", "old", "rules"], False)


@pytest.mark.sandbox
@pytest.mark.parametrize("order", ["at once", "in turn"])
def test_a_reader_gets_nothing_that_another_conversations_command_may_have_written(lab, member, operator, order):
    lab.agent(tools=["workspace__exec", "workspace__write", "workspace__edit"])
    member.create("workspaces/", id="desk")

    def start(*calls):
        return start_session(member, agent="helper", input=play(*calls), workspace="desk")

    def command(text):
        return call("workspace__exec", command=text)

    write_first, folder = call("workspace__write", path="first", content="a"), Workspace.objects.get().folder()
    if order == "at once":
        # The record gives the file to the command that ends first.
        shared = start(write_first, command("touch began; until [ -e other ]; do sleep 0.01; done"))
        eventually((folder / "began").exists)
        private = start(command("echo secret > other; sleep 60"))
        settled(member, shared.first_run)
    else:
        shared = start(write_first)
        settled(member, shared.first_run)
        # A hidden file is not on record.
        private = start(command("echo secret a > .env"))
        settled(member, private.first_run)
        edit = play(call("workspace__edit", path=".env", old="a", new="b"))
        settled(member, ok(member.api.post(f"{shared.path}continue/", json={"content": edit}), 202)["run"]["id"])
    assert member.api.delete(private.path).is_success
    ok(member.api.patch(shared.path, json={"shared_with": {"users": ["operator"]}}))
    changes = ok(operator.api.get(f"{shared.path}changes/"))
    assert re.findall(r"^diff --git a/(\S+)", changes["patch"], re.MULTILINE) == ["first"] and changes["is_partial"]


def test_a_token_goes_to_its_url_alone_and_a_failed_clone_can_be_retried(lab, admin, member, tmp_path, caplog):
    lab.agent()
    with served(make_repository(tmp_path, PROJECT), TOKEN) as url:
        assert "wrong" not in str(admin.create("repositories/", id="app", url=url, token="wrong"))
        session = start_session(member, agent="helper", input="Go", repository="app")
        error = settled(member, session.first_run)["error"]
        assert (error["code"], "refused the token" in error["detail"], lab.model.requests) == ("clone_failed", True, [])
        workspace = session.read()["workspace"]
        assert refusal(member.api.put(f"workspaces/{workspace}/files/a", content=b"a")) == (409, "clone_failed")

        ok(admin.api.patch("repositories/app/", json={"token": TOKEN}))
        ok(member.api.post(f"runs/{session.first_run}/retry/"))
        assert settled(member, session.first_run)["status"] == "completed"
        assert member.api.get(f"workspaces/{workspace}/files/calc.py").text == PROJECT["calc.py"]
        stored = b"".join(path.read_bytes() for path in Workspace.objects.get().storage.rglob("*") if path.is_file())
        assert not any(
            each in stored + caplog.text.encode() for each in (TOKEN.encode(), b"Authorization", url.encode())
        )

        assert refusal(member.api.post("workspaces/", json={"repository": "app", "ref": "none"})) == (400, "ref")
        moved = {"url": url.replace("/.git", "/moved")}
        assert refusal(admin.api.patch("repositories/app/", json=moved)) == (400, "token")
        ok(admin.api.patch("repositories/app/", json=moved | {"token": TOKEN}))
        assert "does not follow a redirect" in member.api.post("workspaces/", json={"repository": "app"}).text
    assert Workspace.objects.count() == 1
    for url in ("relative", "ext::sh", "https://me:pw@example.invalid/a", str(Workspace.objects.get().folder())):
        assert refusal(admin.api.post("repositories/", json={"url": url})) == (400, "url")
    for fields in ({"ref": "main"}, {"repository": "app", "ref": "--upload-pack=x"}):
        assert refusal(member.api.post("workspaces/", json=fields)) == (400, "ref")


def test_groups_close_a_repository_its_triggers_and_their_sessions(
    lab, admin, operator, make_person, tmp_path, settings
):
    insider = make_person("insider", "operator")
    admin.create("groups/", id="devs", members=["insider"])
    admin.create("repositories/", id="app", url=str(make_repository(tmp_path, PROJECT)), groups=["devs"])
    lab.agent()
    trigger = {"kind": "webhook", "secret": SECRET, "agent": "helper", "input": "Go"}
    insider.create("triggers/", id="fix", repository="app", **trigger)
    session = Conversation(insider, "sessions", ok(insider.api.post("triggers/fix/fire/", json={}), 202)["session"])
    assert settled(insider, session.read()["run"])["status"] == "completed"

    assert ok(operator.api.get("repositories/"))["results"] == []
    for path, fields in [
        ("workspaces/", {}),
        ("triggers/", trigger),
        ("sessions/", {"agent": "helper", "input": "Go"}),
    ]:
        assert refusal(operator.api.post(path, json=fields | {"repository": "app"})) == (400, "repository")
    for path in (f"{session.path}changes/", f"workspaces/{session.read()['workspace']}/files/calc.py"):
        assert (operator.api.get(path).status_code, insider.api.get(path).status_code) == (404, 200)
    assert operator.api.post("triggers/fix/fire/", json={}).status_code == 403
    assert operator.api.patch("triggers/fix/", json={"input": "Mine", "run_as": "operator"}).status_code == 400
    assert refusal(admin.api.delete("repositories/app/")) == (409, "in_use")
    assert "app: only for devs" in insider.browser.get(f"/{session.path}share/").text

    # Retention takes a trigger's clone once its session has gone, and nobody's own.
    clone, own = session.read()["workspace"], insider.create("workspaces/", repository="app")["id"]
    Workspace.objects.update(created_at=timezone.now() - timedelta(days=2))
    settings.PRIMER_RETENTION_DAYS = 1
    prune_clones()
    assert insider.api.get(f"workspaces/{clone}/").is_success and insider.api.delete(session.path).is_success
    prune_clones()
    assert list(Workspace.objects.values_list("id", flat=True)) == [own]

    insider.create("workspaces/", id="desk")
    assert ok(insider.api.patch("triggers/fix/", json={"workspace": "desk"}))["repository"] is None
    fired = ok(insider.api.post("triggers/fix/fire/", json={}), 202)["session"]
    assert ok(insider.api.get(f"sessions/{fired}/"))["workspace"] == "desk"
    assert refusal(admin.api.patch("triggers/fix/", json={"input": "Mine"})) == (400, "workspace")


def test_an_ended_session_goes_on_with_its_history_and_workspace(lab, member):
    lab.agent(tools=["workspace__write", "workspace__read", "bank__hold"])
    first = play(call("workspace__write", path="a", content="one\n"), call("bank__hold", tag="x"))
    session = start_session(member, agent="helper", input=first)
    go_on = {"content": play(call("workspace__read", path="a"), {"echo": True}), "client_id": "again"}
    eventually(lambda: lab.bank.ran)
    assert refusal(member.api.post(f"{session.path}continue/", json=go_on)) == (409, "session_live")
    for verb in ("pause", "cancel"):
        ok(member.api.post(f"{session.path}{verb}/"))

    sent, again = (ok(member.api.post(f"{session.path}continue/", json=go_on), 202) for _ in range(2))
    assert "one" in settled(member, sent["run"]["id"])["output"]
    assert (again["run"]["id"], session.read()["run"]) == (sent["run"]["id"],) * 2
    assert (session.read()["outcome"], lab.model.requests[-1]["messages"][1]["content"]) == ("completed", first)
    assert "+one" in patch_of(member, session)

    assert member.browser.post(f"/{session.path}continue/", data={"content": "More"}).status_code == 302
    assert settled(member, session.read()["run"])["output"] == "ok"
    assert member.api.delete(f"workspaces/{session.read()['workspace']}/").is_success
    assert refusal(member.api.post(f"{session.path}continue/", json={"content": "x"})) == (409, "workspace_deleted")


def test_a_harness_holds_a_repository_and_keeps_its_token_from_a_new_url(lab, admin, tmp_path):
    origin = make_repository(tmp_path / "origin", PROJECT)
    commit = git(origin, "rev-parse", "HEAD")
    git(origin, "branch", "master")
    git(origin, "commit", "--quiet", "--allow-empty", "--message=Later")
    admin.create("repositories/", id="app", url=str(origin), token=TOKEN)
    assert admin.create("workspaces/", repository="app", ref=commit[:8])["commit"] == commit
    lab.agent(tools=[])
    admin.create(
        "triggers/",
        id="fix",
        kind="schedule",
        cron="0 0 1 1 *",
        agent="helper",
        input="Go",
        repository="app",
        ref="main",
    )
    files = ok(admin.api.post("harnesses/_export/", json={"id": "pack", "triggers": ["fix"]}))["files"]
    assert TOKEN not in str(files)
    for path in ("triggers/fix/", "agents/helper/", "repositories/app/"):
        assert admin.api.delete(path).is_success

    pack = Folder(tmp_path / "pack").write(files)
    admin.create("harnesses/", source=pack.source, parameters={"app_token": TOKEN})
    assert (Repository.objects.get().token, ok(admin.api.get("triggers/fix/"))["ref"]) == (TOKEN, "main")
    assert ok(admin.api.post("harnesses/pack/sync/", json={}))["applied"]
    pack.write({"repositories/app.yaml": files["repositories/app.yaml"].replace("origin", "other")})
    assert refusal(admin.api.post("harnesses/pack/sync/", json={})) == (400, "parameters.app_token")
    assert ok(admin.api.post("harnesses/pack/sync/", json={"parameters": {"app_token": TOKEN}}))["applied"]
