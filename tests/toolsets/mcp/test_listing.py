import socket
import sys

import pytest

from tests.support.mcp import listed
from tests.support.waiting import eventually
from tests.toolsets.calling import call, tool_ids
from toolsets import catalog
from toolsets.contract import Result
from toolsets.models import StoredTool
from toolsets.schemas import validation


@pytest.mark.parametrize("last_cursor", [None, "", "two", "three"])
def test_every_page_is_read_and_a_repeated_cursor_ends_the_listing(odd, admin, last_cursor):
    pages = {
        "": {"tools": [listed("a")], "nextCursor": "two"},
        "two": {"tools": [], "nextCursor": "three"},
        "three": {"tools": [listed("a"), listed("b")], "nextCursor": last_cursor},
    }
    odd.script(pages=pages).register(admin)
    assert tool_ids(admin, "odd") == ["odd__a", "odd__b"]


def test_plain_text_on_stdout_is_skipped_and_logged(odd, admin, caplog):
    odd.script(noise="Connected with key sk-12345678").register(admin, env={"KEY": "sk-12345678"})
    assert call("odd__plain") == Result("done")
    assert "Connected with key [hidden]" in caplog.text
    assert "sk-12345678" not in caplog.text


def test_one_bad_tool_hides_no_other(odd, admin):
    bad = [listed("list", inputSchema=[1]), listed("typo", inputSchema={"required": 3}), listed("line\nbreak")]
    odd.script([7, {}, *bad, {"name": "bare"}, listed("a.b__c", description="nul\0")]).register(admin)
    assert tool_ids(admin, "odd") == ["odd__a.b__c", "odd__bare"]
    assert call("odd__a.b__c") == Result("done")
    assert "required" in StoredTool.objects.get(name="typo").problem
    assert "Its input schema is not a JSON object." in admin.browser.get("/toolsets/odd/").text


def test_a_local_reference_is_followed_and_a_remote_one_is_never_fetched(odd, admin):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        remote = {"$ref": f"http://127.0.0.1:{bait.getsockname()[1]}/schema.json"}
        schema = {"properties": {"far": remote, "near": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
        odd.script([listed("refs", inputSchema=schema)]).register(admin)
        tool = catalog.find_tools(["odd__refs"])["odd__refs"]
        assert validation.mismatch(tool.input_schema, {"far": "x", "near": 1}) == ""
        assert validation.mismatch(tool.input_schema, {"near": "x"}) == "near: 'x' is not of type 'integer'"
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_a_value_of_the_environment_is_hidden_in_notes_but_does_not_break_a_schema(odd, admin):
    stage = {"enum": ["production", "test"], "description": "Signed with sk-12345678"}
    odd.script([listed("ship", inputSchema={"properties": {"stage": stage}})])
    odd.register(admin, env={"STAGE": "production", "KEY": "sk-12345678"})
    schema = catalog.find_tools(["odd__ship"])["odd__ship"].input_schema
    assert schema["properties"]["stage"] == {"enum": ["production", "test"], "description": "Signed with [hidden]"}


def test_a_missing_command_is_saved_and_says_why(admin):
    row = admin.create("toolsets/", id="lost", kind="mcp_stdio", command="/no/such/program")
    assert (row["status"], row["problem"]) == ("unreachable", "Cannot run /no/such/program: No such file or directory.")


def test_the_page_of_a_server_that_exits_at_start_shows_the_end_of_its_stderr(admin):
    code = "import os, sys; sys.exit('chatter\\n' * 50_000 + '<b>Bad key</b> ' + os.environ['KEY'])"
    row = admin.create(
        "toolsets/", id="x", kind="mcp_stdio", command=sys.executable, args=["-c", code], env={"KEY": "sk-12345678"}
    )
    assert row["problem"] == "The server exited with status 1."
    assert len(row["stderr"].splitlines()) == 40
    assert "&lt;b&gt;Bad key&lt;/b&gt; [hidden]" in admin.browser.get("/toolsets/x/").text


def test_a_url_that_refuses_connections_is_saved_and_says_why(admin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        row = admin.create("toolsets/", kind="mcp_http", url=f"http://127.0.0.1:{closed.getsockname()[1]}/mcp")
    assert row["problem"].startswith("Cannot connect to the server")


def test_a_wrong_path_says_to_check_the_url(shop, admin):
    row = admin.api.patch("toolsets/shop/", json={"url": f"{shop.url}-typo"}).json()
    assert row["problem"] == "The server answered HTTP 404. Check the URL, which often ends in /mcp."
    assert "shop__refund" in tool_ids(admin, "shop"), "agents keep their tools while a server is away"


def test_refresh_starts_the_server_anew_and_replaces_the_listing(odd, admin):
    odd.register(admin).script([listed("fresh")])
    assert admin.api.post("toolsets/odd/refresh/").json()["status"] == "ok"
    assert tool_ids(admin, "odd") == ["odd__fresh"]
    assert len(odd.calls("start")) == 2


def test_a_server_that_says_its_tools_changed_is_listed_again(odd, admin):
    odd.register(admin).script([listed("fresh")])
    call("odd__announce")
    eventually(lambda: tool_ids(admin, "odd") == ["odd__fresh"])
