import io
import shutil
import tarfile
import threading
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from agents.runs.inbox.after_restore import hold_unfinished_runs
from agents.runs.models import Run
from agents.workspaces.models import Workspace
from primer_site.core.backups import BackupError
from primer_site.core.backups.restoring import restore
from primer_site.core.backups.saving import back_up
from sessions.triggers.models import Trigger
from tests.support.lab import Conversation, call_statuses, decide, ok, open_items, settled
from tests.support.model_server import Reply, call, play
from tests.support.stack import Client, Stack
from tests.support.waiting import eventually

REFUND = call("shop__refund", order="A17", amount=5)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.tar.gz"


@pytest.mark.services
@pytest.mark.parametrize("workers", [0, 1], ids=["to SQLite", "to PostgreSQL"])
def test_a_live_install_moves_whole_and_repeats_nothing_unasked(lab, admin, shop, backup, workers):
    lab.agent(tools=["shop__refund", "shop__order_status"])
    lab.policy("order_status", toolset="shop")
    finished, parked, unfinished, unwanted = (lab.chat(admin) for _ in range(4))
    finished.say("Grüße, 世界")
    parked_run = parked.say(play(call("shop__order_status", order="A17"), "Shipped."))["id"]
    lab.model.will(*[Reply("One moment", hold=(hold := threading.Event()), **REFUND)] * 2)
    unfinished_run, unwanted_run = unfinished.send(play(REFUND)), unwanted.send(play(REFUND))
    eventually(lambda: lab.model.streams == 2)
    admin.create("workspaces/", id="desk")
    admin.api.put("workspaces/desk/files/notes/a.txt", content=b"kept")
    (Workspace.objects.get().folder() / "python").symlink_to("/usr/bin/python3")
    soon = timezone.now() + timedelta(seconds=3)
    admin.create("triggers/", id="soon", kind="once", at=soon.isoformat(), agent="helper", input="Hello")

    back_up(backup)
    hold.set()
    eventually(lambda: len(shop.calls("refund")) == 2 and Trigger.objects.get().firings.exists())

    with Stack(workers, backup=backup, PRIMER_SECRET_KEY=settings.SECRET_KEY) as stack:
        moved = Client(stack.url, admin.token)
        assert Conversation(moved, "chats", finished.id).messages() == finished.messages()
        assert moved.api.get("workspaces/desk/files/notes/a.txt").content == b"kept"
        assert next(stack.folder.glob("data/workspaces/*/*/python")).is_symlink()

        ok(decide(moved, *open_items(moved, parked_run)))
        assert settled(moved, parked_run)["output"] == "Shipped."

        ok(decide(moved, *open_items(moved, unwanted_run), "reject"))
        assert settled(moved, unwanted_run)["status"] == "cancelled"
        assert settled(moved, unfinished_run)["tool_calls"] == []
        ok(decide(moved, *open_items(moved, unfinished_run)))
        assert call_statuses(settled(moved, unfinished_run)) == ["parked"]
        assert len(shop.calls("refund")) == 2
        assert ok(moved.api.get("sessions/"))["results"] == []

        assert call_statuses(Conversation(moved, "chats", finished.id).say(play(REFUND))) == ["succeeded"]
        moved.api.close()


@pytest.mark.slow
def test_a_restore_needs_the_key_a_whole_file_and_an_empty_install(lab, admin, primer, backup, tmp_path):
    admin.api.patch("providers/lab/", json={"api_key": "sk-in-the-backup"})
    back_up(backup)
    with tarfile.open(backup) as archive:
        assert b"sk-in-the-backup" not in archive.extractfile("rows/providers_provider.jsonl").read()
    (cut := tmp_path / "cut.tar.gz").write_bytes(backup.read_bytes()[:-200])
    key = {"PRIMER_SECRET_KEY": settings.SECRET_KEY}

    assert "another secret key" in primer("restore", backup).stderr
    assert "is damaged" in primer("restore", cut, **key).stderr
    assert primer("restore", backup, **key).returncode == 0
    assert "would overwrite it" in primer("restore", backup, **key).stderr


def test_a_restore_writes_nothing_through_a_link(server, primer, backup, tmp_path):
    back_up(backup)
    (outside := tmp_path / "outside").mkdir()
    with tarfile.open(backup) as whole, tarfile.open(bad := tmp_path / "bad.tar.gz", "w:gz") as archive:
        archive.addfile(whole.getmember("manifest.json"), whole.extractfile("manifest.json"))
        link = tarfile.TarInfo("files/workspaces/desk")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("files/workspaces/desk/note"), io.BytesIO())

    assert "outside the destination" in primer("restore", bad, PRIMER_SECRET_KEY=settings.SECRET_KEY).stderr
    assert list(outside.iterdir()) == []


def test_a_restore_is_refused_while_primer_runs(server, backup):
    back_up(backup)
    with pytest.raises(BackupError, match="Stop it first"):
        restore(backup)


def test_a_message_that_waited_behind_a_restored_run_asks_too(lab, admin):
    lab.policy("statement")
    chat = lab.chat(admin)
    parked = chat.say(play(call("bank__statement", length=5)))["id"]
    chat.send("Pay as well.")
    # The turn then ends without another look at its messages.
    Run.objects.filter(id=parked).update(stop_reason="max_tool_rounds")
    lab.model.will(Reply(**call("bank__pay", amount=5)))

    hold_unfinished_runs()
    ok(decide(admin, *open_items(admin, parked)))

    following = eventually(lambda: Run.objects.exclude(id=parked).first())
    assert call_statuses(settled(admin, following.id)) == ["parked"]
    assert lab.bank.ran == []


@pytest.fixture
def desk(admin):
    admin.create("workspaces/", id="desk")
    admin.api.put("workspaces/desk/files/log.txt", content=b"x" * 100_000)
    yield (folder := Workspace.objects.get().folder())
    shutil.rmtree(folder)


def test_a_file_that_shrinks_while_it_is_copied_spoils_nothing(desk, backup, monkeypatch):
    add = tarfile.TarFile.addfile

    def shrink_then_add(archive, member, file=None):
        if member.name.endswith("log.txt"):
            (desk / "log.txt").write_bytes(b"")
        add(archive, member, file)

    monkeypatch.setattr(tarfile.TarFile, "addfile", shrink_then_add)
    back_up(backup)
    with tarfile.open(backup) as archive:
        assert archive.getmember(f"files/{desk.relative_to(settings.PRIMER_DATA_DIR)}/log.txt").size == 100_000


def test_a_path_too_long_to_restore_is_named_and_the_rest_is_kept(desk, backup):
    desk.joinpath(*["d" * 200] * 6).mkdir(parents=True)
    [problem] = back_up(backup).left_out
    assert "longer than 1,024 bytes" in problem
    with tarfile.open(backup) as archive:
        assert any(name.endswith("log.txt") for name in archive.getnames())
