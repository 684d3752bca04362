"""What each release stored opens whole, and its routes still answer."""

import json
import shutil
from pathlib import Path

import pytest

from tests.releases.record import answer, routes
from tests.support.lab import decide, ok, settled
from tests.support.mcp import HttpShop
from tests.support.stack import Client, Stack

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/recorded.json"))


def as_recorded(now, then):
    """`now`, without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_recorded(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return list(map(as_recorded, now, then))
    return now


def from_data_folder(release, folder):
    shutil.unpack_archive(release / "data.tar.gz", folder)
    return Stack(workers=0, PRIMER_DATA_DIR=str(folder / "data")), json.loads((release / "recorded.json").read_text())


def from_backup(release, folder):
    _, recorded = from_data_folder(release, folder)
    # A restore rewords why each open approval asks.
    del recorded["answers"]["inbox/"]
    key = (folder / "data" / "secret.key").read_text()
    return Stack(workers=1, backup=release / "backup.tar.gz", PRIMER_SECRET_KEY=key), recorded


def from_postgresql(release, folder):
    shutil.unpack_archive(release / "postgresql.tar.gz", folder)
    stack = Stack(workers=1, dump=folder / "data" / "dump.sql", PRIMER_DATA_DIR=str(folder / "data"))
    return stack, json.loads((release / "postgresql.json").read_text())


def check_what_was_filled_in(stack, admin, answers):
    """What the migrations worked out from the stored rows."""
    [messages] = (answer(admin, path)["results"] for path in answers if path.endswith("/messages/"))
    assert {message["author"] for message in messages if message["role"] == "user"} == {"admin"}
    (found,) = answer(admin, f"chats/?search={max(messages[0]['content'].split(), key=len)}")["results"]
    assert found["match"]["seq"]
    assert answer(stack.client("operator", "operator"), "sessions/")["results"] == []
    decided = {item["call"]: [item["decided_by"]] for item in answer(admin, "inbox/")["results"] if item["call"]}
    assert (
        decided
        and decided.items() <= {row["id"]: row["decided_by"] for row in answer(admin, "calls/")["results"]}.items()
    )
    for session in answers["sessions/"]["results"]:
        if session["graph"] == "two-approvals":
            started = {
                node["node"]: node["status"] for node in answer(admin, f"sessions/{session['id']}/nodes/")["results"]
            }
            assert started == {"start": "completed", "legal": "completed", "finance": "rejected"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.parametrize(
    "start",
    [
        pytest.param(from_data_folder, marks=pytest.mark.slow),
        *(pytest.param(start, marks=pytest.mark.services) for start in (from_backup, from_postgresql)),
    ],
)
def test_it_opens_whole_and_its_parked_runs_go_on(release, start, tmp_path, model_server):
    stack, recorded = start(release, tmp_path)

    with stack, HttpShop(tmp_path) as shop, (admin := Client(stack.url, recorded["token"])).api:
        answers = {path: answer(admin, path) for path in recorded["answers"]}
        assert as_recorded(answers, recorded["answers"]) == recorded["answers"]
        assert set(recorded["routes"]) <= set(routes(admin))

        # The servers that it recorded are gone.
        ok(admin.api.patch("providers/lab/", json={"base_url": model_server.url, "api_key": "sk-new"}))
        ok(admin.api.patch("toolsets/shop/", json={"url": shop.url, "headers": {"X-Key": "new"}}))
        parked = [run["id"] for run in answers["runs/"]["results"] if run["status"] == "parked" and not run["parent"]]
        for item in ok(admin.api.get("inbox/", params={"status": "open"}))["results"]:
            ok(decide(admin, item))
        outputs = {settled(admin, run)["output"] for run in parked}
        assert outputs - {"done"} == {"The clerk has spoken.", "ok"}
        check_what_was_filled_in(stack, admin, answers)
