"""The MCP server. It keeps no sessions, so any web process can take any request."""

from importlib.metadata import version
from typing import Any

from django.conf import settings
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from agents.runs.client_answers import ended_or_left_parked, text_for_client
from agents.runs.models import RunStatus
from agents.runs.sources import sources_of
from primer_site.core.models import User
from primer_site.core.runtime.event_loop import db
from sessions.mcp import offers
from toolsets.contract import ToolError

USER = "primer.user"


async def list_tools(context: Any, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    offered = await db(offers.offers_to, context.request.scope[USER])
    tools = [types.Tool(name=one.name, description=one.description, input_schema=one.input_schema) for one in offered]
    return types.ListToolsResult(tools=tools)


async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    request = context.request
    try:
        started = await db(offers.start, request.scope[USER], params.name, params.arguments or {})
    except ToolError as error:
        return _result(str(error), is_error=True)
    run = await ended_or_left_parked(started)
    if run is None:
        return _result("The run has been deleted.", is_error=True)
    origin = f"{request.url.scheme}://{request.url.netloc}"
    text = text_for_client(run, origin) + await db(sources_of, run, origin)
    return _result(text, is_error=run.status in (RunStatus.FAILED, RunStatus.CANCELLED), _meta={"primer/run": run.id})


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)


server = Server("primer", version=version("primer"), on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(user: User, scope: Any, receive: Any, send: Any) -> None:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    manager = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=limit)
    async with manager.run():
        await manager.handle_request(scope | {USER: user}, receive, send)
