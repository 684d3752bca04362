import io
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.workspaces.models import Workspace, create_workspace
from tests.console.pages import texts
from tests.support.lab import ok
from tests.support.waiting import eventually

MB = 2**20
needs_sandbox = pytest.mark.sandbox


@pytest.fixture
def small(settings):
    settings.PRIMER_WORKSPACE_QUOTA_MB, settings.PRIMER_USER_QUOTA_MB = 4, 6


def put(person, workspace, name, size):
    return person.api.put(f"workspaces/{workspace.id}/files/{name}", content=bytes(int(size)))


def held(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024


def test_it_is_on_by_default_and_counts_a_sparse_file_as_a_backup_would(workspace, member, folder):
    with (folder / "sparse").open("wb") as file:
        file.truncate(1024 * MB)
    refused = put(member, workspace, "more", 1)
    assert (refused.status_code, refused.json()["errors"][0]["code"]) == (413, "quota_exceeded")


def test_uploads_writes_and_edits_stop_at_the_workspaces_quota(small, workspace, member, folder, tools):
    assert put(member, workspace, "large", 3.5 * MB).status_code == 201
    tools.ok("write", path="small", content="a" * 1000)

    assert "4 MB" in put(member, workspace, "new/more", MB).text
    assert "quota" in tools.error("write", path="more", content="a" * MB)
    assert "quota" in tools.error("edit", path="small", old="a", new="b" * 1000, replace_all=True)
    uploads = [("uploads", ("fits", b"a")), ("uploads", ("more", bytes(MB)))]
    assert "quota" in member.browser.post(f"/workspaces/{workspace.id}/upload/", files=uploads).text
    assert sorted(path.name for path in folder.iterdir()) == ["large", "small"]
    assert workspace.changes.count() == 2

    assert put(member, workspace, "large", 3.75 * MB).status_code == 200
    assert "3.8 MB of 4.0 MB" in texts(member.browser.get(workspace.get_absolute_url()), ".lead")[0]
    member.api.delete(f"workspaces/{workspace.id}/files/large")
    assert ok(member.api.get(f"workspaces/{workspace.id}/"))["used_bytes"] == 4096
    assert put(member, workspace, "more", MB).status_code == 201


def test_a_workspace_past_its_quota_can_still_shrink(small, workspace, member, folder):
    (folder / "large").write_bytes(bytes(8 * MB))
    assert put(member, workspace, "large", 7 * MB).status_code == 200
    assert put(member, workspace, "empty", 0).status_code == 413


def test_a_users_workspaces_and_attachments_share_one_quota(small, settings, lab, member, operator):
    settings.PRIMER_USER_QUOTA_MB = 5
    first, second, chat = create_workspace(member.user), create_workspace(member.user), lab.chat(member)

    def attach():
        return member.api.post(f"{chat.path}attachments/", files={"file": ("a.txt", io.BytesIO(b"a" * 120_000))})

    assert put(member, first, "a", 3 * MB).is_success and put(member, second, "a", 1.5 * MB).is_success
    # Each counts once, though the chat's workspace has a copy. Deleting the copies makes no room.
    assert [attach().status_code for _ in range(5)] == [201] * 4 + [413]
    assert member.api.delete(f"workspaces/{chat.read()['workspace']}/files/attachments?recursive=true").is_success
    assert attach().status_code == 413
    assert "member" in put(member, second, "b", MB / 4).text
    assert put(operator, create_workspace(operator.user), "a", 3 * MB).is_success

    member.api.delete(f"workspaces/{first.id}/")
    assert attach().is_success


def test_uploads_at_once_do_not_pass_it_together(small, member):
    workspaces = [create_workspace(member.user) for _ in range(6)]
    assert member.api.get("me/").is_success
    with ThreadPoolExecutor(6) as threads:
        statuses = threads.map(lambda workspace: put(member, workspace, "a", 2.5 * MB).status_code, workspaces)
        assert sorted(statuses) == [201] * 2 + [413] * 4


def test_workspaces_from_before_quotas_count(small, workspace, member, folder):
    (folder / "old").write_bytes(bytes(5 * MB))
    Workspace.objects.update(measure_after=None)
    assert put(member, create_workspace(member.user), "a", 2 * MB).status_code == 413


def test_zero_means_no_quota(small, settings, workspace, member):
    settings.PRIMER_WORKSPACE_QUOTA_MB = settings.PRIMER_USER_QUOTA_MB = 0
    assert put(member, workspace, "a", 7 * MB).status_code == 201


@needs_sandbox
@pytest.mark.parametrize(
    "command",
    [
        "head -c 20M /dev/zero > one",
        "for n in $(seq 20); do head -c 1M /dev/zero > $n; done",
        "for n in $(seq 20); do fallocate -l 2M $n; done; sleep 60",
        "mkdir $(seq 2000)",
        "mkdir hidden; for n in $(seq 8); do head -c 1M /dev/zero > hidden/$n; done; chmod 0 hidden",
        "for n in $(seq 30); do mkdir -p $(printf 'd/%.0s' {1..20}) && cd $_; done; fallocate -l 2M a; cp a b",
    ],
)
def test_a_command_leaves_no_more_than_the_quota(small, tools, folder, command):
    (folder / "precious").write_bytes(before := os.urandom(MB))

    assert "quota" in tools.error("exec", command=command)

    assert held(folder) <= 4 * MB + 4096 + folder.stat().st_size
    assert (folder / "precious").read_bytes() == before


@needs_sandbox
def test_a_command_can_make_room_in_a_full_workspace_and_take_none(small, tools, folder, member, workspace):
    (folder / "large").write_bytes(bytes(5 * MB))
    assert "quota" in tools.error("exec", command="echo more >> large")
    assert "read or grep" not in tools.ok("exec", command="seq 100000")
    assert held(folder) <= 5 * MB + 4096

    tools.ok("exec", command="rm large")
    tools.ok("exec", command="head -c 3M /dev/zero > again")
    assert put(member, create_workspace(member.user), "a", 3.5 * MB).status_code == 413


@needs_sandbox
def test_an_upload_during_a_command_is_never_what_is_removed(small, tools, folder, member, workspace):
    for name in "ab":
        (folder / name).touch()
    running = tools.start("exec", command="touch begun; until [ -e upload ]; do sleep .01; done; truncate -s 3M a b")
    eventually((folder / "begun").exists)
    assert put(member, workspace, "upload", 1000).is_success

    assert "quota" in running.result(30).text
    assert (folder / "upload").exists()


@needs_sandbox
def test_stopping_a_command_does_not_leave_its_excess(small, tools, folder, monkeypatch):
    monkeypatch.setattr("agents.workspaces.command_quota.LOOK_SECONDS", 60)
    running = tools.start("exec", command="for n in 1 2 3; do fallocate -l 3M $n; done; sleep 60")
    eventually(lambda: held(folder) > 9 * MB)
    running.cancel()
    eventually(lambda: [path.name for path in folder.iterdir()] == ["1"])


@needs_sandbox
def test_the_only_copy_of_a_file_that_a_command_replaced_is_kept(small, tools, folder, monkeypatch):
    monkeypatch.setattr("agents.workspaces.command_quota.LOOK_SECONDS", 60)
    (folder / "data").write_bytes(bytes(MB))
    tools.call("exec", command="cat data data data data > both && touch last && rm data")
    assert (folder / "both").stat().st_size == 4 * MB
