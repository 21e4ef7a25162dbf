"""The tools of an MCP server. `McpServers` also takes the path of a JSON file, as `--mcp` does."""

import asyncio
import sys
from pathlib import Path

from generalagent import Agent
from generalagent.tools.mcp import McpServers

orchard = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}

with McpServers({"mcpServers": {"orchard": orchard}}) as tools:
    asyncio.run(Agent(tools=tools).run("Can we pick the plums?"))
