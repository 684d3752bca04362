import base64
import json
import os

import pytest

from tests.support import model_server
from tests.support.lab import call_statuses, decide, open_items, settled
from tests.support.mcp.npm import npm_server
from tests.support.stack import Process, free_port
from tests.toolsets.calling import call, tool_ids
from toolsets import catalog
from toolsets.contract import Result, Unknown
from toolsets.models import StoredTool
from toolsets.schemas import validation

pytestmark = pytest.mark.npm

# The server would listen on every interface.
ON_LOOPBACK = """data:text/javascript,import { Server } from "node:net"; const { listen } = Server.prototype;
Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };"""


@pytest.fixture
def files(admin, tmp_path):
    folder = tmp_path / "my files"
    folder.mkdir()
    row = admin.create("toolsets/", id="files", kind="mcp_stdio", command=npm_server("filesystem"), args=[str(folder)])
    assert row["status"] == "ok", row
    return folder


@pytest.fixture
def http_everything(admin, tmp_path):
    port = free_port()
    command = ["node", "--import", ON_LOOPBACK, npm_server("everything"), "streamableHttp"]
    process = Process(command, tmp_path / "everything.log", "listening on port", env=os.environ | {"PORT": str(port)})
    try:
        process.start()
        admin.create("toolsets/", id="all", kind="mcp_http", url=f"http://127.0.0.1:{port}/mcp")
        yield process
    finally:
        process.kill()


@pytest.fixture
def stdio_everything(admin):
    admin.create("toolsets/", id="all", kind="mcp_stdio", command=npm_server("everything"), env={"MODE": "demo"})


def test_a_file_is_written_only_once_a_person_approves(files, lab, member, operator):
    rules = [{"when": "args.path.endsWith('.env')", "action": "block"}]
    operator.create("policies/", toolset="files", tool="write_file", rules=rules, otherwise="ask")
    note, secrets = files / "note.txt", files / ".env"
    steps = [model_server.call("files__write_file", path=str(path), content="héllo") for path in (secrets, note)]
    steps.append(model_server.call("files__read_text_file", path=str(note)))
    run = lab.chat(member, tools=tool_ids(operator, "files")).say(model_server.play(*steps))
    assert run["status"] == "parked" and not note.exists()

    decide(operator, *open_items(operator, run["id"]))
    run = settled(member, run["id"])
    assert call_statuses(run) == ["denied", "succeeded", "succeeded"]
    assert run["tool_calls"][2]["result"] == note.read_text() == "héllo"
    assert not secrets.exists()


def test_the_filesystem_servers_schemas_and_errors_come_through(files):
    assert not StoredTool.objects.exclude(problem="").exists()
    tool = catalog.find_tools(["files__write_file"])["files__write_file"]
    assert validation.fitted(tool.input_schema, {"path": "a"})[1] == "'content' is a required property"
    missing = call("files__read_text_file", path=str(files / "missing.txt"))
    assert missing.is_error and "ENOENT" in missing.text


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_each_kind_of_result_of_the_everything_server(request, admin, transport):
    request.getfixturevalue(f"{transport}_everything")
    assert not StoredTool.objects.exclude(problem="").exists()
    assert call("all__echo", message="né 🙂") == Result("Echo: né 🙂")
    assert base64.b64decode(call("all__get-tiny-image").images[0].base64).startswith(b"\x89PNG")
    assert "temperature" in json.loads(call("all__get-structured-content", location="Chicago").text)
    assert call("all__get-resource-links", count=2).text.count("[A link to the resource") == 2

    admin.api.patch("toolsets/all/", json={"timeout_seconds": 1})
    assert isinstance(call("all__trigger-long-running-operation", duration=60, steps=600), Unknown)
    admin.api.patch("toolsets/all/", json={"timeout_seconds": 60})
    assert "5" in call("all__get-sum", a=2, b=3).text


def test_a_node_server_sees_none_of_primers_settings(stdio_everything):
    seen = json.loads(call("all__get-env").text)
    assert seen["MODE"] == "demo"
    assert [name for name in seen if name.startswith(("PRIMER_", "DJANGO_"))] == []


def test_a_node_server_that_restarts_gets_a_new_session(http_everything):
    http_everything.restart()
    assert call("all__echo", message="again") == Result("Echo: again")
