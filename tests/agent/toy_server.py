"""An MCP server for the agent's tests. Given the descriptor of a socket, it serves streamable HTTP there."""

import os
import sys

import uvicorn

try:
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Image
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:  # mcp 1
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp import Image
    from mcp.server.fastmcp.exceptions import ToolError

server = MCPServer("toy", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def whoami() -> list[str]:
    """The process id and the flavour."""
    return [str(os.getpid()), os.environ.get("FLAVOUR", "plain")]


@server.tool()
def refuse() -> str:
    """Fail."""
    raise ToolError("the shelf is empty")


@server.tool()
def picture():
    """Draw."""
    return Image(data=b"not really", format="png")


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


async def guarded(scope, receive, send):
    if scope["type"] == "http" and (b"x-pass", b"open") not in scope["headers"]:
        await send({"type": "http.response.start", "status": 401, "headers": []})
        await send({"type": "http.response.body"})
    else:
        await app(scope, receive, send)


if __name__ == "__main__":
    if sys.argv[1:]:
        app = server.streamable_http_app()
        uvicorn.run(guarded, fd=int(sys.argv[1]), log_level="critical")
    else:
        server.run()
