"""The tools of MCP servers, over stdio and HTTP. It needs the `mcp` extra."""

import asyncio
import base64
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
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Self

from generalagent.common.fileio import read_text
from generalagent.common.text import one_line
from generalagent.errors import ActionError, AgentError
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.processes import Family
from generalagent.tools import pictures
from generalagent.tools.tool import Tool

_START_SECONDS = 60
_LONGEST_NAME = 64


@dataclass(frozen=True)
class _ListedTool:
    """A tool as a server lists it, with the SDK's client for that server."""

    server: str
    client: Any
    definition: Any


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
        until_it_ends = asyncio.wait([self._task])
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(until_it_ends,), daemon=True)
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
        """Connect to each server, give `ready` their tools, and keep the connections until this is cancelled."""
        listed: list[_ListedTool] = []
        name = ""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    for name, server in servers.items():
                        async with asyncio.timeout(_START_SECONDS):
                            client = await _connect(server, stack, log, self._family)
                            definitions = await _list_tools(client)
                        listed += [_ListedTool(name, client, definition) for definition in definitions]
                    ready.set_result(self._as_tools(listed))
                    await asyncio.Future()
            except Exception as error:
                if not ready.done():
                    message = f"Cannot start the MCP server {name}: {_cause(error)}. {_last_line(log)}"
                    ready.set_exception(AgentError(message.strip()))

    def _as_tools(self, listed: list[_ListedTool]) -> list[Tool]:
        """Make our tools. Where several have one name, each gets its server's name in front."""
        uses = Counter(each.definition.name for each in listed)
        tools = []
        for each in listed:
            name = each.definition.name
            if uses[name] > 1:
                name = f"{each.server}_{name}"
            tool = Tool(
                name=re.sub(r"[^a-zA-Z0-9_-]", "_", name)[-_LONGEST_NAME:],
                description=each.definition.description or "",
                input_schema=each.definition.input_schema,
                execute=partial(self._call, each),
                needs_approval=True,
            )
            tools.append(tool)
        return tools

    async def _call(self, tool: _ListedTool, /, **arguments: Any) -> str:
        if self._task.done():
            raise ActionError(f"The connection to the MCP server {tool.server} has ended.")
        try:
            call = tool.client.call_tool(tool.definition.name, arguments)
            result = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._loop))
        except Exception as error:
            raise ActionError(f"The MCP server {tool.server} failed: {_cause(error)}.") from error
        text = _result_text(result)
        if result.is_error:
            raise ActionError(text)
        return text


def _result_text(result: Any) -> str:
    text = "\n".join(_part_text(part) for part in result.content)
    if not text and result.structured_content:
        return json.dumps(result.structured_content)
    return text


def _part_text(part: Any) -> str:
    """Give the text of a part or of the resource in it, and show a picture. For any other part, name its type."""
    holder = getattr(part, "resource", part)
    encoded = getattr(holder, "data", None) or getattr(holder, "blob", None)
    media_type = getattr(holder, "mime_type", None) or ""
    if encoded and media_type.startswith("image/"):
        try:
            return pictures.shown(base64.b64decode(encoded))
        except ValueError:
            return "[A picture was left out: it is not valid base64.]"
    return getattr(holder, "text", f"[{part.type}]")


def _last_line(log: IO[str]) -> str:
    log.seek(0)
    lines = log.read().strip().splitlines()
    return lines[-1] if lines else ""


def _servers_in(config: str | os.PathLike[str] | Mapping[str, Any]) -> dict[str, Any]:
    """Read and check a configuration, and give the servers that are not disabled."""
    if isinstance(config, Mapping):
        label = "The MCP configuration"
        whole = config
    else:
        label = str(config)
        whole = _read_json(config)
    servers = whole.get("mcpServers") if isinstance(whole, Mapping) else None
    if not isinstance(servers, Mapping):
        raise AgentError(f'{label} needs an "mcpServers" object.')
    for name, server in servers.items():
        can_be_reached = isinstance(server, Mapping) and (server.get("command") or server.get("url"))
        if not can_be_reached:
            raise AgentError(f'{label}: the server {name} needs a "command" or a "url".')
    return {name: server for name, server in servers.items() if not server.get("disabled")}


def _read_json(path: str | os.PathLike[str]) -> Any:
    try:
        return json.loads(read_text(Path(path)))
    except ValueError as error:
        raise AgentError(f"{path} is not valid JSON: {error}.") from error


async def _connect(server: Mapping[str, Any], stack: AsyncExitStack, log: IO[str], family: Family) -> Any:
    """Give a client for the server, which stays connected until `stack` is closed."""
    mcp: Any = importlib.import_module("mcp")
    if server.get("command"):
        transport = _stdio_transport(server, log, family)
    elif server.get("type") == "sse":
        transport = _sse_transport(server)
    else:
        transport = await _http_transport(server, stack)
    return await stack.enter_async_context(mcp.Client(transport))


def _stdio_transport(server: Mapping[str, Any], log: IO[str], family: Family) -> Any:
    stdio = importlib.import_module("mcp.client.stdio")
    parameters = stdio.StdioServerParameters(
        command=server["command"],
        args=[os.path.expandvars(str(argument)) for argument in server.get("args", ())],
        # The SDK passes on little of our environment besides PATH and HOME, and none of our keys.
        env={"PATH": programs_path()} | _expanded(server.get("env", {})) | family.marker(),
        cwd=server.get("cwd"),
    )
    return stdio.stdio_client(parameters, log)


def _sse_transport(server: Mapping[str, Any]) -> Any:
    sse = importlib.import_module("mcp.client.sse")
    return sse.sse_client(server["url"], headers=_expanded(server.get("headers", {})))


async def _http_transport(server: Mapping[str, Any], stack: AsyncExitStack) -> Any:
    import httpx2

    streamable = importlib.import_module("mcp.client.streamable_http")
    headers = _expanded(server.get("headers", {}))
    http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
    await stack.enter_async_context(http)
    return streamable.streamable_http_client(server["url"], http_client=http)


def _expanded(values: Mapping[str, object]) -> dict[str, str]:
    """Put the environment's variables into each value."""
    return {name: os.path.expandvars(str(value)) for name, value in values.items()}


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
