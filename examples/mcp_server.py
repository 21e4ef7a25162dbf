"""A small MCP server, for mcp_tools.py. Given a port, it serves HTTP; otherwise stdio."""

import sys

from mcp.server import MCPServer

server = MCPServer("orchard")


@server.tool()
def ripeness(fruit: str) -> str:
    """Whether a fruit is ready to pick."""
    return f"{fruit}: " + {"plum": "ripe", "pear": "not yet"}[fruit]


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
