try:
    from mcp.server import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("pages")


@server.tool()
def read_page(number: int) -> str:
    """Read one page."""
    return f"Page {number}: " + "words ünd more\n" * 300


server.run()
