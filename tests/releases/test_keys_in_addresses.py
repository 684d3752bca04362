"""0.1.0 stored a key in a toolset's or a bridge's address as plain text, and wrote it to the audit log."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from primer_site.core.secrets import cipher
from tests.support.lab import ok
from tests.support.mcp import OddServer
from tests.support.stack import PRIMER, Client, Stack

RELEASE = Path(__file__).with_name("0.1.0")
KEY = "Zq7Lm2Xv9Kd4Tb8Rw1Hs6"


def write_as_the_release_did(data, odd):
    def encrypted(value):
        return cipher((data / "secret.key").read_text().strip()).encrypt(json.dumps(value).encode()).decode()

    args, url = [*odd.toolset["args"], "--api-key", KEY], f"http://127.0.0.1:9/hooks?key={KEY}"
    entries = [("toolset", {"args": [None, args], "url": [url, ""]}), ("bridge", {"url": [None, url]})]
    entries.append(("harness", {"parameters": [None, {"api_key": KEY}]}))
    with closing(sqlite3.connect(next(data.glob("*.sqlite3")))) as database, database:
        database.execute(
            "INSERT INTO harnesses_harness (id, managed_by, created_at, updated_at, description, source, ref, path,"
            " revision, parameters, secrets) VALUES ('pack', '', ?1, ?1, '', '/pack', '', '', '', '{}', ?2)",
            ["2026-01-01 00:00:00", encrypted({"mood": "marigold"})],
        )
        database.execute(
            "UPDATE toolsets_mcptoolset SET kind = 'mcp_stdio', command = ?, args = ?, url = '', env = ?, headers = ?,"
            " managed_by = 'pack' WHERE id = 'shop'",
            [odd.toolset["command"], json.dumps(args), encrypted({"MOOD": "marigold"}), encrypted({})],
        )
        database.execute("UPDATE toolsets_health SET problem = ?1, stderr = ?1", [f"Refused {KEY}"])
        assert database.execute("UPDATE bridges_bridge SET url = ? WHERE kind = 'webhook'", [url]).rowcount
        database.executemany(
            "INSERT INTO core_auditentry (at, actor, action, kind, object_id, changes)"
            " VALUES ('2026-01-01 00:00:00', 'admin', 'update', ?, 'old', ?)",
            [(kind, json.dumps(changes)) for kind, changes in entries],
        )


@pytest.mark.parametrize("starts_with_a_wrong_key", [False, True])
@pytest.mark.slow
def test_an_upgrade_hides_the_keys_and_the_server_still_gets_them(tmp_path, starts_with_a_wrong_key):
    shutil.unpack_archive(RELEASE / "data.tar.gz", tmp_path)
    write_as_the_release_did(tmp_path / "data", odd := OddServer(tmp_path))
    stack = Stack(workers=0, PRIMER_DATA_DIR=str(tmp_path / "data"))
    if starts_with_a_wrong_key:
        env = stack.env | {"PRIMER_SECRET_KEY": "not the key"}
        assert b"secret key" in subprocess.run([*PRIMER, "token", "admin"], env=env, capture_output=True).stderr

    with stack, (admin := Client(stack.url, json.loads((RELEASE / "recorded.json").read_text())["token"])).api:
        shown = {path: admin.api.get(path, params={"limit": 500}).text for path in ("toolsets/", "bridges/", "audit/")}
        assert [path for path, text in shown.items() if KEY in text] == []
        assert ok(admin.api.get("toolsets/shop/"))["stderr"] == "Refused [hidden]"
        odd.script([{"name": "a", "description": f"marigold {KEY}"}])
        ok(admin.api.post("toolsets/shop/refresh/"))
        assert odd.calls("start")[-1]["args"] == ["--api-key", KEY]
        parameter, key = ok(admin.api.get("tools/?toolset=shop"))["results"][0]["description"].split()
        # Which values came from a harness's secrets can be told only with the right key.
        assert key == "[hidden]" and (parameter == "[hidden]" or starts_with_a_wrong_key)
