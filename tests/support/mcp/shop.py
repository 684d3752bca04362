"""A real MCP server. Each call appends a line of JSON to the file that SHOP_LEDGER names.

It speaks stdio, or HTTP when given the descriptor of a listening socket and the transport.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path

import anyio
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop", log_level="WARNING")
ledger = Path(os.environ["SHOP_LEDGER"])


def note(tool, **arguments):
    with ledger.open("a") as file:
        file.write(json.dumps({"tool": tool, "arguments": arguments, "pid": os.getpid()}) + "\n")


@server.tool()
def order_status(order: str) -> str:
    """Say where an order is."""
    note("order_status", order=order)
    return f"Order {order} has shipped."


@server.tool()
def refund(order: str, amount: float) -> str:
    """Pay money back for an order."""
    note("refund", order=order, amount=amount)
    return f"Refunded {amount:g} for order {order}."


@server.tool()
async def slow(tag: str, seconds: float) -> str:
    """Work for some seconds, or until the tag is released."""
    note("slow", tag=tag, seconds=seconds)
    with anyio.move_on_after(seconds):
        while not await anyio.Path(f"{ledger}.release-{tag}").exists():  # noqa: ASYNC110
            await anyio.sleep(0.02)
    return f"Finished {tag}."


@server.tool()
def fail(reason: str) -> str:
    """Report an error."""
    note("fail", reason=reason)
    raise ToolError(reason)


@server.tool()
def report(characters: int) -> str:
    """Write a report of that length, which ends in a full stop."""
    note("report", characters=characters)
    return ".".rjust(characters, "x")


def exit_with_parent():
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    if sys.argv[1:]:
        threading.Thread(target=exit_with_parent, daemon=True).start()
        app = server.sse_app() if sys.argv[2] == "sse" else server.streamable_http_app()
        config = uvicorn.Config(app, log_level="warning")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
