import os
import re
import secrets
import subprocess
import sys

import psutil
import pytest
from django.conf import settings

from agents.workspaces import commands, sandbox
from tests.support.waiting import eventually

needs_sandbox = pytest.mark.sandbox


class Sleepers:
    """A command that leaves processes in the background and in other sessions, and a way to find them."""

    def __init__(self):
        self.seconds = f"60.{secrets.randbelow(10**9)}"
        self.command = f"(setsid sleep {self.seconds} &); trap '' TERM; sleep {self.seconds} & sleep {self.seconds}"

    def count(self):
        return sum(each.info["cmdline"] == ["sleep", self.seconds] for each in psutil.process_iter(["cmdline"]))


@pytest.fixture
def sleepers():
    return Sleepers()


def test_without_bubblewrap_nothing_runs(tools, folder, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in tools.error("exec", command="echo > ran")
    assert list(folder.iterdir()) == []


def test_a_sandbox_that_cannot_start_says_why(tools, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert re.search("not run.*No permissions.*allow unprivileged", tools.error("exec", command="true"))


@needs_sandbox
def test_a_command_shares_the_files_and_reports_its_end(tools):
    tools.ok("write", path="a", content="hello\n")
    assert (
        tools.ok("exec", command="pwd; tr a-z A-Z < a > b; echo warning >&2") == "/workspace\nwarning\n[Exit code 0.]"
    )
    assert tools.ok("read", path="b") == "HELLO\n"
    assert tools.error("exec", command="cat; exit 3") == "[No output. Exit code 3.]"
    assert "NUL" in tools.error("exec", command="echo \0")


@needs_sandbox
def test_only_the_workspace_is_writable_and_scratch_space_is_thrown_away(tools):
    writable = "for place in / /usr /etc /dev /proc/sys/kernel/hostname /tmp .; do test -w $place && echo $place; done"
    assert tools.ok("exec", command=f"{writable}; touch /tmp/scratch").split("\n")[:-1] == ["/tmp", "."]
    assert tools.ok("exec", command="ls /tmp") == "[No output. Exit code 0.]"


@needs_sandbox
def test_a_command_sees_neither_our_data_nor_our_environment(tools, outside, monkeypatch):
    monkeypatch.setenv("PRIMER_SECRET_KEY", "top secret")
    look = f"ls {settings.PRIMER_DATA_DIR} {settings.ASSETS_DIR} {outside}; env; cat /proc/[0-9]*/environ; true"
    seen = tools.ok("exec", command=look)
    assert seen.count("No such file") >= 3
    assert "HOME=/tmp" in seen
    assert "top secret" not in seen


@needs_sandbox
def test_our_files_are_hidden_inside_a_system_folder_too(tools, monkeypatch, tmp_path):
    (tmp_path / "primer").mkdir()
    (tmp_path / "primer/.env").touch()
    monkeypatch.setattr(sandbox, "SYSTEM_FOLDERS", (*sandbox.SYSTEM_FOLDERS, str(tmp_path)))
    monkeypatch.setattr(settings, "ASSETS_DIR", tmp_path / "primer")
    assert tools.ok("exec", command=f"cd {tmp_path}; find .") == ".\n./primer\n[Exit code 0.]"


@needs_sandbox
def test_there_is_no_network_until_an_admin_allows_it(tools, workspace, admin, server):
    connect = f"echo > /dev/tcp/127.0.0.1/{server.rpartition(':')[2]}"
    assert "Connection refused" in tools.error("exec", command=connect)
    workspace.network_allowed = True
    workspace.commit(admin.user)
    tools.ok("exec", command=connect)


@needs_sandbox
def test_long_output_is_cut_and_can_be_read_from_a_file(tools):
    text = tools.ok("exec", command="seq 50000")
    assert text.startswith("1\n2\n") and text.endswith("50000\n[Exit code 0.]") and len(text) < 17_000
    path = re.search(r"read or grep (\S+)\.\]", text)[1]
    assert tools.ok("read", path=path, start_line=25_000).startswith("25000\n")


@needs_sandbox
def test_endless_output_ends_the_command(tools):
    assert tools.error("exec", command="yes").endswith("it printed more than 8 MB.]")


@needs_sandbox
def test_a_file_cannot_grow_past_the_limit(tools, folder):
    assert "limit of 256 MB" in tools.error("exec", command="dd if=/dev/zero of=big bs=1M seek=255 count=2")
    assert (folder / "big").stat().st_size == 256 * 2**20


@needs_sandbox
def test_memory_is_limited_for_each_process_and_for_all_together(tools, monkeypatch):
    monkeypatch.setattr(settings, "PRIMER_EXEC_MEMORY_MB", 64)
    assert "memory exhausted" in tools.error("exec", command="dd if=/dev/zero of=/dev/null bs=100M count=1")
    hold = "dd if=/dev/zero bs=30M count=1 | sleep 30"
    assert "more than 64 MB of memory" in tools.error("exec", command=f"{hold} & {hold} & {hold}")


@needs_sandbox
def test_too_many_processes_end_the_command(tools, monkeypatch):
    monkeypatch.setattr(commands, "MAX_PROCESSES", 10)
    assert "more than 10 processes" in tools.error("exec", command="for n in {1..12}; do sleep 30 & done; wait")


@needs_sandbox
def test_a_disk_that_fills_up_ends_the_command(tools, folder, monkeypatch):
    monkeypatch.setattr(commands, "_free_bytes", lambda _: 0 if (folder / "full").exists() else 2**40)
    assert "disk is nearly full" in tools.error("exec", command="sleep 1; touch full; sleep 30")


@needs_sandbox
def test_a_timeout_ends_every_process_and_keeps_the_output(tools, sleepers):
    text = tools.error("exec", command=f"echo begun; {sleepers.command}", timeout_seconds=1.5)
    assert text.startswith("begun\n") and "timed out after 1.5 s" in text
    eventually(lambda: sleepers.count() == 0)


@needs_sandbox
def test_background_processes_end_with_the_command(tools, sleepers):
    tools.ok("exec", command=f"setsid sleep {sleepers.seconds} &")
    eventually(lambda: sleepers.count() == 0)


@needs_sandbox
def test_stop_ends_every_process(tools, sleepers):
    call = tools.start("exec", command=sleepers.command)
    eventually(lambda: sleepers.count() == 3)
    call.cancel()
    eventually(lambda: sleepers.count() == 0)


@needs_sandbox
def test_a_killed_worker_leaves_no_process(folder, sleepers):
    script = (
        "import asyncio, pathlib, sys; from agents.workspaces.commands import run_command; "
        "asyncio.run(run_command(sys.argv[1], pathlib.Path(sys.argv[2]), False, 60))"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "primer_site.settings"}
    with subprocess.Popen([sys.executable, "-c", script, sleepers.command, folder], env=environment) as worker:
        try:
            eventually(lambda: sleepers.count() == 3)
        finally:
            worker.kill()
    eventually(lambda: sleepers.count() == 0)
