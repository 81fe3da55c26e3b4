"""A real MCP server for the tests: on stdio, or with `http` on a port that it prints."""

import asyncio
import os
import socket
import sys
from pathlib import Path
from typing import TypedDict

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("tests", log_level="CRITICAL")


class Sum(TypedDict):
    total: int
    process: int


@server.tool()
def add(a: int, b: int) -> Sum:
    return {"total": a + b, "process": os.getpid()}


@server.tool(structured_output=False)
def echo(text: str) -> str:
    return text


@server.tool(structured_output=False)
def variables() -> str:
    return " ".join(os.environ)


@server.tool()
def refuse() -> str:
    raise ToolError(f"not with {os.environ.get('GIVEN')}")


@server.tool()
def crash() -> str:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
async def stall() -> str:
    await asyncio.sleep(600)
    return ""


@server.tool(structured_output=False)
def attempt(action: str, target: str) -> str:
    try:
        if action == "connect":
            socket.create_connection(("127.0.0.1", int(target))).close()
        elif action == "write":
            Path(target).write_text("x")
        else:
            Path(target).read_text()
    except OSError:
        return "refused"
    return "done"


if sys.argv[1:] == ["http"]:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
