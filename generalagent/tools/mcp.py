"""The tools of MCP servers, over stdio and HTTP. It needs the `mcp` extra."""

import asyncio
import importlib.util
import json
import os
import re
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

from generalagent.common.fileio import read_text
from generalagent.common.text import one_line
from generalagent.errors import ActionError, AgentError
from generalagent.runtime.processes import Family
from generalagent.tools.tool import Tool

_START_SECONDS = 60


class McpServers:
    """Connects to the servers in an `mcpServers` file or mapping, and iterates over their tools, which ask first.

    The connections live on a thread of their own, so they last across `asyncio.run` calls, until `close`.
    """

    def __init__(self, config: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        if importlib.util.find_spec("mcp") is None:
            raise AgentError("MCP needs its extra. In the project's clone: pip install '.[mcp]'")
        servers = _servers_in(config)
        self._family = Family()
        self._loop = asyncio.new_event_loop()
        ready: Future[list[Tool]] = Future()
        # The SDK must be entered and left in one task.
        self._task = self._loop.create_task(self._hold(servers, ready))
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=(asyncio.wait([self._task]),), daemon=True
        )
        self._thread.start()
        try:
            self._tools = ready.result()
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join()
            self._loop.close()
            self._family.close()

    async def _hold(self, servers: dict[str, Any], ready: Future[list[Tool]]) -> None:
        listed, name = [], ""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    for name, server in servers.items():
                        async with asyncio.timeout(_START_SECONDS):
                            client = await _connect(server, stack, log, self._family)
                            listed += [(name, client, tool) for tool in await _list_tools(client)]
                    uses = Counter(tool.name for _, _, tool in listed)
                    ready.set_result([self._tool(*each, shared=uses[each[2].name] > 1) for each in listed])
                    await asyncio.Future()
            except Exception as error:
                if not ready.done():
                    log.seek(0)
                    said = " ".join(log.read().strip().splitlines()[-1:])
                    ready.set_exception(
                        AgentError(f"Cannot start the MCP server {name}: {_cause(error)}. {said}".strip())
                    )

    def _tool(self, server: str, client: Any, tool: Any, shared: bool) -> Tool:
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", f"{server}_{tool.name}" if shared else tool.name)[-64:]
        execute = partial(self._call, server, client, tool.name)
        return Tool(name, tool.description or "", tool.input_schema, execute=execute, needs_approval=True)

    async def _call(self, server: str, client: Any, name: str, /, **arguments: Any) -> str:
        if self._task.done():
            raise ActionError(f"The connection to the MCP server {server} has ended.")
        try:
            result = await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(client.call_tool(name, arguments), self._loop)
            )
        except Exception as error:
            raise ActionError(f"The MCP server {server} failed: {_cause(error)}.") from error
        parts = [getattr(getattr(part, "resource", part), "text", f"[{part.type}]") for part in result.content]
        text = "\n".join(parts) or (json.dumps(result.structured_content) if result.structured_content else "")
        if result.is_error:
            raise ActionError(text)
        return text


def _servers_in(config: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    label = "The MCP configuration" if isinstance(config, Mapping) else str(config)
    try:
        whole = config if isinstance(config, Mapping) else json.loads(read_text(Path(config)))
    except ValueError as error:
        raise AgentError(f"{label} is not valid JSON: {error}.") from error
    servers = whole.get("mcpServers") if isinstance(whole, Mapping) else None
    if not isinstance(servers, Mapping):
        raise AgentError(f'{label} needs an "mcpServers" object.')
    for name, server in servers.items():
        if not isinstance(server, Mapping) or not (server.get("command") or server.get("url")):
            raise AgentError(f'{label}: the server {name} needs a "command" or a "url".')
    return {name: server for name, server in servers.items() if not server.get("disabled")}


async def _connect(server: Mapping[str, Any], stack: AsyncExitStack, log: IO[str], family: Family) -> Any:
    mcp: Any = importlib.import_module("mcp")

    def expanded(field: str) -> dict[str, str]:
        return {name: os.path.expandvars(str(value)) for name, value in server.get(field, {}).items()}

    if command := server.get("command"):
        # The SDK passes on little of our environment besides PATH and HOME, and none of our keys.
        arguments = [os.path.expandvars(str(each)) for each in server.get("args", ())]
        parameters = mcp.StdioServerParameters(
            command=command, args=arguments, env=expanded("env") | family.marker(), cwd=server.get("cwd")
        )
        transport = importlib.import_module("mcp.client.stdio").stdio_client(parameters, log)
    elif server.get("type") == "sse":
        transport = importlib.import_module("mcp.client.sse").sse_client(server["url"], headers=expanded("headers"))
    else:
        import httpx2

        http = httpx2.AsyncClient(headers=expanded("headers"), timeout=httpx2.Timeout(30, read=None))
        connect = importlib.import_module("mcp.client.streamable_http").streamable_http_client
        transport = connect(server["url"], http_client=await stack.enter_async_context(http))
    return await stack.enter_async_context(mcp.Client(transport))


async def _list_tools(client: Any) -> list[Any]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error) or type(error).__name__, 300).rstrip(".")
