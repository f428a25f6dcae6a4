"""An MCP server that hands over whole log files."""

from collections.abc import Callable

from make_logs import ROUTES, log_of

try:
    from mcp.server import MCPServer
except ImportError:  # mcp 1
    from mcp.server.fastmcp import FastMCP as MCPServer  # type: ignore[no-redef, attr-defined]


def list_logs() -> list[str]:
    """Name every service that has a log."""
    return sorted(ROUTES)


def read_log(service: str) -> str:
    """Get one service's whole log. `service` is a name from list_logs."""
    if service not in ROUTES:
        return f"There is no log for {service!r}. The services are {', '.join(list_logs())}."
    return str(log_of(service))


def serve(*tools: Callable[..., object]) -> None:
    server = MCPServer("logs", log_level="WARNING")
    for tool in tools:
        server.tool()(tool)
    server.run()


if __name__ == "__main__":
    serve(list_logs, read_log)
