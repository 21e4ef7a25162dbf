"""The tools of MCP servers, over stdio and HTTP. It needs the `mcp` extra."""

import asyncio
import importlib.util
import re
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Self

from generalagent.common import network
from generalagent.common.text import one_line, printable
from generalagent.errors import ActionError, AgentError
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.processes import Family
from generalagent.tools.mcp_config import Config, Server, entries_in, server_from
from generalagent.tools.mcp_results import result_text
from generalagent.tools.mcp_schemas import offerable
from generalagent.tools.schema import FromSchema
from generalagent.tools.tool import Tool

_START_SECONDS = 60
_LONGEST_NAME = 64
_METHOD_NOT_FOUND = -32601


@dataclass(frozen=True)
class _ListedTool:
    """A tool as a server lists it, with the SDK's client for that server."""

    server: str
    client: Any
    definition: Any


class McpServers:
    """Connects to the servers in an `mcpServers` file or mapping, and iterates over their tools, which ask first.

    A server or a tool that cannot be used is left out, and named on stderr and in `problems`. If no server starts,
    that is an error. The connections live on a thread of their own, so they last across `asyncio.run` calls.
    """

    def __init__(self, config: Config) -> None:
        if not all(map(importlib.util.find_spec, ("mcp", "json5"))):
            raise AgentError("MCP needs its extra. In the project's clone: pip install '.[mcp]'")
        entries = entries_in(config)
        importlib.import_module("mcp")  # now, so that it takes no part of a server's time to start
        self.problems: list[str] = []
        self._family = Family()
        self._loop = asyncio.new_event_loop()
        listings: dict[str, Future[list[_ListedTool]]] = {name: Future() for name in entries}
        # The SDK must be entered and left in one task, and a server's failure ends that task.
        self._tasks = {
            name: self._loop.create_task(self._hold(name, entries[name], listings[name])) for name in entries
        }
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._all_ended(),), daemon=True)
        self._thread.start()
        try:
            self._tools = self._as_tools(self._collected(list(listings.values())))
        except BaseException:
            self.close()
            raise
        for problem in self.problems:
            print(printable(problem), file=sys.stderr)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            for task in self._tasks.values():
                self._loop.call_soon_threadsafe(task.cancel)
            self._thread.join()
            self._loop.close()
            self._family.close()

    async def _all_ended(self) -> None:
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _hold(self, name: str, entry: Any, listing: Future[list[_ListedTool]]) -> None:
        """Connect to a server, give `listing` its tools, and keep the connection until this is cancelled."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(_START_SECONDS):
                        transport = await _transport(server_from(entry), stack, log, self._family)
                        client = await stack.enter_async_context(self._client(name, transport))
                        definitions = await _list_tools(client)
                    listing.set_result([_ListedTool(name, client, definition) for definition in definitions])
                    await asyncio.Future()
            except Exception as error:
                if not listing.done():
                    message = f"Cannot start the MCP server {name}: {_cause(error)}. {_last_line(log)}"
                    listing.set_exception(AgentError(message.strip()))

    def _client(self, server: str, transport: Any) -> Any:
        async def without_bad_tools(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> Any:
            """The SDK refuses a whole list for one fault in it."""
            result = await call_next(message)
            if message.method != "tools/list":
                return result
            mended = (self._mended(server, definition) for definition in result.get("tools") or ())
            return result | {"tools": [definition for definition in mended if definition]}

        mcp: Any = importlib.import_module("mcp")
        # The SDK may change its middleware in a minor version, which is why setup.cfg stops short of the next.
        # A result that does not fit its schema still tells the model what the tool did.
        return mcp.Client(transport, middleware=[without_bad_tools], validate_tool_results=False)

    def _mended(self, server: str, definition: Any) -> dict[str, Any] | None:
        """The fields that we use, or None for a tool that cannot be offered."""
        name = definition.get("name") if isinstance(definition, dict) else None
        if not (name and isinstance(name, str)):
            self.problems.append(f"A tool of the MCP server {server} has no name, and is left out.")
            return None
        try:
            schema = FromSchema(offerable(definition.get("inputSchema") or {})).schema
        except (ValueError, TypeError, AttributeError) as error:
            self.problems.append(f"The tool {name} of the MCP server {server} is left out: {_cause(error)}.")
            return None
        description = definition.get("description") or definition.get("title") or ""
        return {"name": name, "description": str(description), "inputSchema": schema}

    def _collected(self, listings: list[Future[list[_ListedTool]]]) -> list[_ListedTool]:
        listed = []
        failures = []
        for listing in listings:
            try:
                listed += listing.result()
            except AgentError as error:
                failures.append(str(error))
        if failures and len(failures) == len(listings):
            raise AgentError("\n".join(failures))
        self.problems += failures
        return listed

    def _as_tools(self, listed: list[_ListedTool]) -> list[Tool]:
        """Make our tools. Where several have one name, each gets its server's name in front, and then a number."""
        uses = Counter(_valid_name(each.definition.name) for each in listed)
        tools: dict[str, Tool] = {}
        for each in listed:
            wanted = _valid_name(each.definition.name)
            if uses[wanted] > 1:
                wanted = _valid_name(f"{each.server}_{wanted}")
            name = wanted
            number = 1
            while name in tools:
                number += 1
                name = _valid_name(f"{wanted}_{number}")
            tools[name] = Tool(
                name=name,
                description=each.definition.description,
                input_schema=each.definition.input_schema,
                execute=partial(self._call, each),
                needs_approval=True,
            )
        return list(tools.values())

    async def _call(self, tool: _ListedTool, /, **arguments: Any) -> str:
        if self._tasks[tool.server].done():
            raise ActionError(f"The connection to the MCP server {tool.server} has ended.")
        try:
            call = tool.client.call_tool(tool.definition.name, arguments)
            result = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._loop))
        except Exception as error:
            raise ActionError(f"The MCP server {tool.server} failed: {_cause(error)}.") from error
        text = result_text(result)
        if result.is_error:
            raise ActionError(text)
        return text


def _valid_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[-_LONGEST_NAME:]


def _last_line(log: IO[str]) -> str:
    log.seek(0)
    lines = log.read().strip().splitlines()
    return lines[-1] if lines else ""


async def _transport(server: Server, stack: AsyncExitStack, log: IO[str], family: Family) -> Any:
    if server.command:
        return _stdio_transport(server, log, family)
    import httpx2

    new_client = partial(httpx2.AsyncClient, **network.client_options(server.url))
    if server.uses_sse:
        sse = importlib.import_module("mcp.client.sse")
        return sse.sse_client(server.url, headers=server.headers, httpx_client_factory=new_client)
    http = await stack.enter_async_context(new_client(headers=server.headers, timeout=httpx2.Timeout(30, read=None)))
    return importlib.import_module("mcp.client.streamable_http").streamable_http_client(server.url, http_client=http)


def _stdio_transport(server: Server, log: IO[str], family: Family) -> Any:
    stdio = importlib.import_module("mcp.client.stdio")
    parameters = stdio.StdioServerParameters(
        command=server.command,
        args=server.args,
        # The SDK passes on little of our environment besides PATH and HOME, and none of our keys.
        env={"PATH": programs_path()} | server.env | family.marker(),
        cwd=server.cwd or None,
    )
    return stdio.stdio_client(parameters, log)


async def _list_tools(client: Any) -> list[Any]:
    try:
        page = await client.list_tools()
    except importlib.import_module("mcp").MCPError as error:
        if error.code == _METHOD_NOT_FOUND or client.server_capabilities.tools is None:
            return []  # it has only resources or prompts
        raise
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _cause(error: BaseException) -> str:
    """An address may hold a token, so only its host is given."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = re.sub(r"(https?://)(?:[^/\s@]*@)?([^/?\s']+)[^\s']*", r"\1\2", str(error))
    return one_line(text or type(error).__name__, 300).rstrip(".")
