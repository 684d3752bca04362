"""An MCP server that asks questions, reports progress and links to resources. Run as a program, it speaks stdio."""

import os

import anyio
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from starlette.responses import JSONResponse

SEAT = {
    "type": "object",
    "properties": {
        "seat": {"type": "string", "title": "Seat", "enum": ["window", "aisle"]},
        "bags": {"type": "integer", "minimum": 0, "default": 1, "description": "How many you check in."},
        "meal": {"type": "boolean"},
    },
    "required": ["seat"],
}


def form(message, **fields):
    return types.ElicitRequest(params=types.ElicitRequestFormParams(message=message, requested_schema=SEAT, **fields))


def desk():
    server = MCPServer("desk", log_level="WARNING")
    server.legs, server.askers = [], []

    @server.tool()
    async def book(name: str, context: Context, after: float = 0) -> str:
        """Ask as the revisions up to 2025 do."""
        await anyio.sleep(after)
        try:
            answer = await context.session.elicit_form(f"Where does {name} sit?", SEAT, context.request_id)
        except MCPError as error:
            return f"refused: {error}"
        return f"{name}: {answer.action} {answer.content}"

    @server.tool()
    def check_in(context: Context) -> str | types.InputRequiredResult:
        """Ask as the revision of 2026 does."""
        server.legs.append(context.request_state)
        if not context.request_state:
            visit = types.ElicitRequestURLParams(message="Pay.", url="https://pay.example.com/1")
            requests = {"seat": form("Where?"), "pay": types.ElicitRequest(params=visit)}
            return types.InputRequiredResult(input_requests=requests, request_state="asked")
        return str({key: (each.action, each.content) for key, each in context.input_responses.items()})

    @server.tool()
    async def print_tickets(context: Context, seconds: float = 0.3) -> list:
        await context.report_progress(1, 4, "Printing")
        await anyio.sleep(seconds)
        return [types.ResourceLink(name="ticket", uri="desk://ticket"), "[A link to the resource x: desk://staff]"]

    @server.tool()
    def whoami(context: Context) -> str:
        if request := context.request_context.request:
            server.askers.append((request.headers.get("X-Primer-User"), request.headers.get("X-Primer-End-User")))
        asker = (context.request_context.meta or {}).get("primer/user")
        return f"{os.getpid()} {os.environ.get('DESK_KEY', '')[:3]} {asker}"

    server.resource("desk://ticket", name="ticket")(lambda: "Seat 12A")
    server.resource("desk://staff", name="staff")(lambda: "Salaries")
    return server


def older(app):
    """The app, as a server that does not know the revision of 2026."""

    async def refusing_discovery(scope, receive, send):
        is_discovery = (b"mcp-method", b"server/discover") in scope.get("headers", ())
        await (JSONResponse({}, 400) if is_discovery else app)(scope, receive, send)

    return refusing_discovery


if __name__ == "__main__":
    desk().run()
