import errno
from pathlib import Path

import pytest

from tests.console.pages import submit, texts
from tests.support.people import http_client
from tests.support.stack import PASSWORD, Stack
from tests.support.waiting import eventually

MB = 2**20
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=24m small "$0" && cp -a "$PRIMER_DATA_DIR/." "$0" &&
PRIMER_DATA_DIR="$0" TMPDIR="$0" exec "$@"
"""


def move_to_small_disk(stack):
    """Only the server sees the mount. Gives the path at which others can reach it."""
    stack.server.kill()
    (disk := stack.folder / "small").mkdir()
    stack.server.command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        ON_A_SMALL_DISK,
        disk,
        *stack.server.command,
    ]
    stack.server.start()
    return Path(f"/proc/{stack.server.pid}/root{disk}")


def fill(path):
    with path.open("wb", buffering=0) as file, pytest.raises(OSError) as full:
        for _ in range(32):
            file.write(bytes(MB))
    assert full.value.errno == errno.ENOSPC


@pytest.mark.sandbox
def test_a_full_disk_is_named_everywhere_and_passes_when_room_is_made():
    with Stack(workers=0) as stack, http_client(stack.url) as browser:
        api = stack.admin.api
        stack.admin.create("workspaces/", id="desk")
        disk = move_to_small_disk(stack)
        assert api.put("workspaces/desk/files/notes", content=b"old").status_code == 201
        assert browser.get("/healthz").status_code == 200

        fill(disk / "filler")

        health = browser.get("/healthz")
        assert (health.status_code, "storage" in health.text) == (503, True)
        assert "primer_storage_free_bytes 0.0" in api.get(f"{stack.url}/metrics").text
        signing_in = submit(browser, "/login/", username="admin", password=PASSWORD)
        assert (signing_in.status_code, "storage" in texts(signing_in, "[data-reason]")[0]) == (507, True)
        for size in (10, 200_000, 8 * MB):
            logged = stack.logs().count("storage is full")
            refused = api.put("workspaces/desk/files/notes", content=bytes(size))
            assert (refused.status_code, refused.json()["errors"][0]["code"]) == (507, "storage_full")
            assert stack.logs().count("storage is full") > logged
        assert api.post("tokens/", json={"name": "more"}).status_code == 507
        assert api.get("workspaces/desk/files/notes").content == b"old"

        (disk / "filler").unlink()

        eventually(lambda: browser.get("/healthz").status_code == 200)
        assert submit(browser, "/login/", username="admin", password=PASSWORD).status_code == 302

        # Files stop short of the end of the disk, which is left to the database.
        statuses = {api.put(f"workspaces/desk/files/{n}", content=bytes(MB // 4)).status_code for n in range(96)}
        assert statuses == {201, 507}
        assert api.post("tokens/", json={"name": "more"}).status_code == 201
        assert "nearly full" in browser.get("/").text
