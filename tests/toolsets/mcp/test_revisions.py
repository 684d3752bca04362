"""MCP 2026-07-28, and the SSE transport of 2024."""

from contextlib import contextmanager
from typing import Annotated

import pytest
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import Field

from tests.support.agents import form_values
from tests.support.harnesses import Folder
from tests.support.lab import ok
from tests.support.mcp import HttpShop, listed
from tests.support.mcp.remote import ScriptedServer, serving
from tests.support.waiting import eventually
from tests.toolsets.calling import call, start_call, tool_ids
from toolsets.contract import Relisted, Result, Unknown
from toolsets.mcp import subscription
from toolsets.models import StoredTool, StoredToolset

REGION = {"type": "string", "x-mcp-header": "Region"}
MISMATCH = {"error": {"code": -32020, "message": "Header mismatch"}}


@contextmanager
def sdk_server(transport="streamable_http"):
    server = MCPServer("sdk", log_level="WARNING")

    @server.tool()
    def query(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], context: Context) -> str:
        """Give two of the request's headers."""
        headers = context.request_context.request.headers
        return f"{headers.get('mcp-param-region')} {headers.get('x-team')}"

    @server.tool()
    async def grow(context: Context) -> str:
        """Add a tool."""
        server.add_tool(lambda: "new", name="fresh")
        await context.notify_tools_changed()
        return "grown"

    with serving(lambda _: getattr(server, f"{transport}_app")()) as origin:
        yield origin


@pytest.fixture
def modern():
    with ScriptedServer(is_modern=True) as server:
        yield server


def test_the_sdks_server_gets_its_headers_and_its_changes_are_heard(admin):
    with sdk_server() as origin:
        admin.create("toolsets/", id="sdk", kind="mcp_http", url=f"{origin}/mcp")
        assert call("sdk__query", region="eu-west") == Result("eu-west None")
        assert call("sdk__query", region="Zürich") == Result("=?base64?WsO8cmljaA==?= None")
        call("sdk__grow")
        eventually(lambda: "sdk__fresh" in tool_ids(admin, "sdk"))


@pytest.mark.parametrize("refusal", [-32020, -32022, -32601, -32602, -32000, 400, 404, 500])
@pytest.mark.parametrize("is_modern", [True, False])
def test_a_server_of_one_era_works_however_it_refuses_the_other(admin, is_modern, refusal):
    with ScriptedServer(is_modern, refusal) as server:
        server.register(admin)
        assert call("remote__act") == Result("done")


@pytest.mark.parametrize("refusal", [-32020, -32602])
def test_a_stdio_server_that_refuses_initialize_is_discovered(odd, admin, refusal):
    odd.script(refuses_initialize=refusal).register(admin)
    assert call("odd__plain") == Result("done")


def test_nested_arguments_become_headers_and_a_tool_with_a_bad_one_is_not_offered(modern, admin):
    nested = {"where": {"properties": {"region": REGION}}, "dry": {"type": "boolean", "x-mcp-header": "Dry"}}
    bad = {"properties": {"region": REGION | {"x-mcp-header": "a b"}}}
    modern.tools = [listed("act", inputSchema={"properties": nested}), listed("bad", inputSchema=bad), 7]
    modern.register(admin)
    call("remote__act", where={"region": "eu"}, dry=False)
    [headers] = modern.sent("tools/call")
    assert (headers["Mcp-Param-Region"], headers["Mcp-Param-Dry"], headers["Mcp-Name"]) == ("eu", "false", "act")
    assert tool_ids(admin, "remote") == ["remote__act"]
    assert "x-mcp-header" in StoredTool.objects.get(name="bad").problem


def test_refused_headers_lead_to_a_new_listing_and_one_more_try(modern, admin):
    modern.register(admin)
    modern.replies.append(MISMATCH)
    assert call("remote__act") == Result("done")
    assert [method for method, _ in modern.requests[-3:]] == ["tools/call", "tools/list", "tools/call"]

    modern.replies += [MISMATCH] * 2
    assert call("remote__act") == Result("The server answered with an error: Header mismatch", is_error=True)

    call("remote__act")
    modern.replies.append(MISMATCH)
    modern.tools = [listed("act", inputSchema={"properties": {"region": REGION}})]
    assert call("remote__act", region="eu") == Relisted()
    assert call("remote__act", region="eu") == Result("done")
    assert modern.sent("tools/call")[-1]["Mcp-Param-Region"] == "eu"


@pytest.mark.parametrize("code", [-32020, -32022])
def test_an_older_server_is_never_called_again_for_a_code_that_is_its_own(admin, code):
    with ScriptedServer(is_modern=False) as server:
        server.register(admin)
        server.replies.append({"error": {"code": code, "message": "Paid, but the receipt failed"}})
        assert call("remote__act").is_error
        assert len(server.sent("tools/call")) == 1


def test_a_server_gets_its_state_back_and_nothing_that_primer_cannot_give(modern, admin):
    modern.register(admin)
    for fields in ({"inputRequests": {"ask": {"method": "sampling/createMessage"}}}, {"requestState": "opaque"}):
        modern.replies.append({"result": {"resultType": "input_required"} | fields})
    first, second = call("remote__act"), call("remote__act")
    assert first.is_error and "asked for sampling/createMessage" in first.text
    assert (second.text, len(modern.sent("tools/call"))) == ("done", 3)


def test_a_subscription_that_breaks_is_opened_again_and_the_tools_are_listed(modern, admin, monkeypatch):
    monkeypatch.setattr(subscription, "FIRST_PAUSE_SECONDS", 0.01)
    modern.register(admin)
    modern.tools = [listed("fresh")]
    modern.drop_listeners()
    eventually(lambda: tool_ids(admin, "remote") == ["remote__fresh"])
    assert len(modern.listeners) == 1


def test_an_sse_server_is_added_in_the_console_and_the_admin_and_travels_in_a_harness(admin, lab, tmp_path):
    with sdk_server("sse") as origin:
        fields = {"kind": "mcp_sse", "url": f"{origin}/sse", "headers": "X-Team: support", "timeout_seconds": 9}
        assert admin.browser.post("/toolsets/_new/", data=fields | {"id": "old"}).status_code == 302
        edit = "/admin/toolsets/storedtoolset/old/change/"
        assert admin.browser.post(edit, data=form_values(admin.browser.get(edit), "#storedtoolset_form")).is_redirect
        eventually(lambda: tool_ids(admin, "old"))
        assert call("old__query", region="eu") == Result("None support")

        agent = lab.agent(tools=["old__query"])
        files = ok(admin.api.post("harnesses/_export/", json={"agents": ["helper"]}))["files"]
        agent.remove(None)
        StoredToolset.objects.get().remove(None)
        admin.create("harnesses/", source=Folder(tmp_path).write(files).source, parameters={"old_x_team": "sales"})
        assert call("old__query", region="eu") == Result("None sales")


def test_an_sse_server_that_restarts_is_reached_again_and_a_call_that_it_dies_in_is_unknown(admin, tmp_path):
    with HttpShop(tmp_path, transport="sse") as shop:
        shop.register(admin)
        slow = start_call("shop__slow", {"tag": "a", "seconds": 60})
        eventually(lambda: shop.calls("slow"))
        assert len(call("shop__report", characters=2_000_000).text) == 2_000_000
        shop.restart()
        assert isinstance(slow.result(30), Unknown)
        assert call("shop__order_status", order="A1") == Result("Order A1 has shipped.")
        assert len(shop.calls("slow")) == 1
    eventually(lambda: getattr(call("shop__refund", order="A2", amount=5), "text", "").startswith("The call was not"))


@pytest.mark.parametrize(
    ("kind", "transport", "path", "advice"),
    [("mcp_http", "sse", "/sse", "older SSE transport"), ("mcp_sse", "streamable_http", "/mcp", "streamable HTTP")],
)
def test_the_wrong_kind_for_a_url_names_the_other(admin, kind, transport, path, advice):
    with sdk_server(transport) as origin:
        assert f"{advice}, choose that kind" in admin.create("toolsets/", kind=kind, url=origin + path)["problem"]


@pytest.mark.parametrize(("words", "sent"), [("No valid session ID provided", 2), ("No such order", 1)])
def test_a_400_is_sent_again_only_if_it_is_about_the_session(admin, words, sent):
    with ScriptedServer(is_modern=False) as server:
        server.register(admin)
        server.replies.append({"error": {"code": -32000, "message": words}})
        assert (call("remote__act").is_error, len(server.sent("tools/call"))) == (sent == 1, sent)
