"""What a session needs from the command that started the server."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from acp import schema

from generalagent.agent import Agent
from generalagent.tools.mcp_config import Server

EditorsServer = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio


@dataclass(frozen=True)
class UnacceptedEnv:
    question: str
    accept: Callable[[], None]  # the content that the question shows


class Opener(Protocol):
    async def open(
        self,
        folder: Path,
        directory: Path,
        servers: Mapping[str, Server],
        stack: ExitStack,
        tell: Callable[[str], None],
    ) -> Agent:
        """Open a workspace with the settings of a project's `folder`. What else it starts is closed with `stack`."""

    def unaccepted_env(self, folder: Path) -> UnacceptedEnv | None:
        """The project's `.env`, if it has settings of ours that are being ignored."""


def server_from(given: EditorsServer, folder: Path) -> Server | None:
    """None for one that the editor would relay, which we do not say that we can use."""
    if isinstance(given, schema.McpServerStdio):
        env = {variable.name: variable.value for variable in given.env}
        return Server(given.command, given.args, env, str(folder), url="", headers={}, uses_sse=False)
    if isinstance(given, schema.AcpMcpServer):
        return None
    headers = {header.name: header.value for header in given.headers}
    return Server("", [], {}, "", given.url, headers, uses_sse=isinstance(given, schema.SseMcpServer))
