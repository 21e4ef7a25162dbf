"""Answers an editor's requests.

Agents work on the main thread, where signals reach a user's sync function. Such a function holds up that thread, so
the connection has another, on which output, questions and a cancel still get through.
"""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, cast

import acp
from acp import RequestError, schema

from generalagent import __version__
from generalagent.acp.channel import Channel, hand_to
from generalagent.acp.project import EditorsServer, Opener
from generalagent.acp.prompts import PromptBlock
from generalagent.acp.sessions import Sessions, working_for
from generalagent.acp.stdio import Pipes
from generalagent.errors import AgentError
from generalagent.runtime import inline

T = TypeVar("T")
_INTERNAL_ERROR = -32603
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, audio=False, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
    ),
)


async def serve(pipes: Pipes, opener: Opener) -> int:
    """Until the editor closes the connection. Call it on the main thread."""
    requests = Requests(opener)
    signal.signal(signal.SIGUSR1, lambda *_: requests.leave_cancelled_function())
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()
    threading.Thread(target=asyncio.run, args=[_converse(pipes, requests, ended)], daemon=True).start()
    try:
        await asyncio.wrap_future(ended)
    finally:
        await requests.sessions.close_all()
    return 0


async def _converse(pipes: Pipes, requests: "Requests", ended: Future[None]) -> None:
    try:
        reader, writer = await pipes.streams()
        await acp.run_agent(cast(acp.Agent, requests), writer, reader)  # the SDK refuses the methods that it lacks
    except Exception as error:
        ended.set_exception(error)
    else:
        ended.set_result(None)
    await asyncio.Future()  # sessions still send to this loop as they close


class Requests:
    """The SDK calls these on the connection's thread."""

    _client: acp.Client
    _connections_loop: asyncio.AbstractEventLoop

    def __init__(self, opener: Opener) -> None:
        self.sessions = Sessions(opener, lambda name: Channel(self._client, self._connections_loop, name))
        self._agents_loop = asyncio.get_running_loop()
        self._cancelling: set[str] = set()  # sessions whose cancel has not yet reached the main thread

    def on_connect(self, client: acp.Client) -> None:
        self._client = client
        self._connections_loop = asyncio.get_running_loop()

    async def initialize(self, **rest: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            auth_methods=[],
            agent_info=schema.Implementation(name="generalagent", version=__version__),
        )

    async def new_session(
        self, cwd: str, mcp_servers: list[EditorsServer] | None = None, **rest: Any
    ) -> schema.NewSessionResponse:
        session_id = await self._on_main(self.sessions.new(cwd, mcp_servers or []))
        # An editor drops the updates of a session that it has not yet been told of.
        self._connections_loop.call_later(0.05, self._offer_commands, session_id)
        return schema.NewSessionResponse(session_id=session_id)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[EditorsServer] | None = None, **rest: Any
    ) -> schema.LoadSessionResponse:
        await self._on_main(self.sessions.load(cwd, session_id, mcp_servers or []))
        return schema.LoadSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **rest: Any) -> schema.ListSessionsResponse:
        return schema.ListSessionsResponse(sessions=await self._on_main(self.sessions.listed(cwd)))

    async def close_session(self, session_id: str, **rest: Any) -> schema.CloseSessionResponse:
        self._cancel(session_id)
        await self._on_main(self.sessions.close(session_id))
        return schema.CloseSessionResponse()

    async def prompt(self, session_id: str, prompt: list[PromptBlock], **rest: Any) -> schema.PromptResponse:
        try:
            return await self._on_main(self.sessions.prompt(session_id, prompt))
        except asyncio.CancelledError:  # the request was withdrawn, or the editor has gone
            self._cancel(session_id)
            raise

    async def cancel(self, session_id: str, **rest: Any) -> None:
        self._cancel(session_id)

    def leave_cancelled_function(self) -> None:
        """A signal's handler, and so in the context of whatever holds up the main thread."""
        if working_for.get() in self._cancelling:
            inline.unwind()

    def _cancel(self, session_id: str) -> None:
        self._cancelling.add(session_id)
        arrival = hand_to(self._agents_loop, self.sessions.cancel(session_id))
        arrival.add_done_callback(lambda _: self._cancelling.discard(session_id))
        signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGUSR1)

    def _offer_commands(self, session_id: str) -> None:
        hand_to(self._agents_loop, self.sessions.offer_commands(session_id))

    async def _on_main(self, work: Coroutine[Any, Any, T]) -> T:
        """The work is not cancelled with its request, as it may be in the middle of an undo or a save."""
        try:
            return await asyncio.shield(asyncio.wrap_future(hand_to(self._agents_loop, work)))
        except AgentError as error:
            raise RequestError(_INTERNAL_ERROR, str(error)) from error
