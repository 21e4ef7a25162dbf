"""The sessions of one connection. A session is a workspace in the store, and its id is that workspace's name."""

import asyncio
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from acp import RequestError, schema

from generalagent.acp import commands, trusting
from generalagent.acp.channel import Channel
from generalagent.acp.project import EditorsServer, Opener, server_from
from generalagent.acp.prompts import PromptBlock
from generalagent.acp.replay import replay
from generalagent.acp.session import EditorSession
from generalagent.common.text import one_line
from generalagent.errors import AgentError
from generalagent.workspace import places, registry

working_for: ContextVar[str | None] = ContextVar("working_for", default=None)  # the id of a prompt's session
_INVALID_PARAMS = -32602
_NOT_FOUND = -32002


class Sessions:
    def __init__(self, opener: Opener, channel_for: Callable[[str], Channel]) -> None:
        self._opener = opener
        self._channel_for = channel_for
        self._open: dict[str, EditorSession] = {}
        self._offered: dict[str, schema.AvailableCommandsUpdate] = {}

    async def new(self, cwd: str, servers: Sequence[EditorsServer]) -> str:
        folder = _folder(cwd)
        session = await self._begin(folder, places.for_another_chat(folder), servers)
        return session.channel.session_id

    async def load(self, cwd: str, session_id: str, servers: Sequence[EditorsServer]) -> None:
        """The id is only compared with the names of this project's workspaces, and never becomes a path."""
        folder = _folder(cwd)
        directories = {entry.directory.name: entry.directory for entry in _stored(folder)}
        if session_id not in directories:
            raise RequestError(_NOT_FOUND, f"No session {one_line(session_id, 100)} was begun in {folder}.")
        await self.close(session_id)
        session = await self._begin(folder, directories[session_id], servers)
        replay(session.agent, session.channel)
        session.updates.show_plan()
        await self.offer_commands(session_id)
        await session.channel.flush()

    async def listed(self, cwd: str | None) -> list[schema.SessionInfo]:
        """Latest first, and without those in which nothing was said."""
        found = []
        for entry in _stored(_folder(cwd) if cwd else None):
            title = one_line(entry.first_message(), 100)
            used = datetime.fromtimestamp(entry.used, UTC).isoformat()
            if title:
                name = entry.directory.name
                found.append(schema.SessionInfo(session_id=name, cwd=str(entry.folder), title=title, updated_at=used))
        return found

    async def prompt(self, session_id: str, blocks: Sequence[PromptBlock]) -> schema.PromptResponse:
        session = self._open.get(session_id)
        if session is None:
            raise RequestError(_NOT_FOUND, f"The session {one_line(session_id, 100)} is not open.")
        working_for.set(session_id)
        try:
            return await session.prompt(blocks, commands.answer)
        except AgentError as error:
            raise AgentError(session.agent.mask(str(error))) from error
        finally:
            await self.offer_commands(session_id)
            await session.channel.flush()

    async def cancel(self, session_id: str) -> None:
        if session_id in self._open:
            self._open[session_id].cancel()

    async def offer_commands(self, session_id: str) -> None:
        """Unless the editor has just these. A turn may have added a skill."""
        session = self._open.get(session_id)
        if not (session and session.is_open):
            return
        available = commands.available(session.agent)
        if available != self._offered.get(session_id):
            self._offered[session_id] = available
            session.channel.send(available)

    async def close(self, session_id: str) -> None:
        self._offered.pop(session_id, None)
        session = self._open.pop(session_id, None)
        if session:
            await session.close()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self.close, list(self._open)))

    async def _begin(self, folder: Path, directory: Path, given: Sequence[EditorsServer]) -> EditorSession:
        converted = {each.name: server_from(each, folder) for each in given}
        servers = {name: server for name, server in converted.items() if server}
        session = EditorSession(self._channel_for(directory.name), self._opener, folder, directory, servers)
        await session.open()
        self._open[directory.name] = session
        for name in converted.keys() - servers.keys():
            session.tell_later(f"The MCP server {name} is left out: only stdio, HTTP and SSE servers can be used.")
        for line in trusting.what_is_ignored(session):
            session.tell_later(line)
        return session


def _folder(cwd: str) -> Path:
    folder = Path(cwd)
    if not (folder.is_absolute() and folder.is_dir()):
        raise RequestError(
            _INVALID_PARAMS, f"cwd must be the absolute path of a folder, and {one_line(cwd, 300)} is not."
        )
    return folder.resolve()


def _stored(folder: Path | None) -> list[registry.Known]:
    entries = registry.begun_in(folder) if folder else registry.known()
    return [entry for entry in entries if places.is_in_store(entry.directory)]
