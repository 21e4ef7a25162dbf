"""One conversation in an editor: an agent, its MCP servers, and the prompt that is under way."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

from acp import schema

from generalagent.acp import prompts
from generalagent.acp.asking import EditorApprover
from generalagent.acp.channel import Channel
from generalagent.acp.project import Opener
from generalagent.acp.updates import Updates
from generalagent.agent import Agent
from generalagent.events import Result, StopReason
from generalagent.events.bus import Listener
from generalagent.frontend import answers
from generalagent.llm import choose_model
from generalagent.tools.mcp_config import Server
from generalagent.workspace import registry

T = TypeVar("T")
_STOP_REASONS: dict[StopReason, schema.StopReason] = {
    "interrupted": "cancelled",
    "length": "max_tokens",
    "max_steps": "max_turn_requests",
    "max_cost": "max_turn_requests",
}


class EditorSession:
    agent: Agent
    updates: Updates

    def __init__(
        self, channel: Channel, opener: Opener, folder: Path, directory: Path, servers: Mapping[str, Server]
    ) -> None:
        self.channel = channel
        self.opener = opener
        self.folder = folder
        self.blocks: Sequence[prompts.PromptBlock] = ()  # of the prompt that is under way
        self.is_open = False
        self.chosen_model = ""  # the provider and the name, if `/model` has changed them
        self._directory = directory
        self._servers = servers
        self._stack = ExitStack()
        self._untold: list[str] = []  # an editor shows nothing until there is a prompt
        self._one_prompt = asyncio.Lock()
        self._prompts = 0  # how many have come
        self._current = 0  # the number of the latest that has begun
        self._cancelled = 0  # those up to this number
        self._result: Result | None = None

    async def open(self) -> None:
        with ExitStack() as stack:
            self.agent = await self.opener.open(self.folder, self._directory, self._servers, stack, self._untold.append)
            self._stack = stack.pop_all()
        self.is_open = True
        self.updates = Updates(self.agent, self.channel)
        self.agent.ask_with(EditorApprover(self.channel, self.updates.calls))
        is_used = self.agent.history.last_turn() is not None  # an empty one must not hide the last from `-c`
        registry.remember(self._directory, self.agent.project, chat=False, used=is_used)

    async def reopen(self) -> None:
        """Go on with the settings as they are now, and the model that the user chose."""
        await self._release()
        await self.open()
        if self.chosen_model:
            answers.model(self.agent, self.chosen_model, choose_model)

    async def close(self) -> None:
        """Stop what is under way, and let it be saved."""
        self.cancel()
        async with self._one_prompt:
            await self._release()

    def tell_later(self, text: str) -> None:
        self._untold.append(text)

    def cancel(self) -> None:
        """A second cancel does not interrupt the save that the first has led to."""
        is_new = self._cancelled < self._current
        self._cancelled = self._prompts
        if is_new and self.is_open:
            self.agent.interrupt()
            self.channel.drop_questions()

    async def prompt(
        self, blocks: Sequence[prompts.PromptBlock], answer: Callable[["EditorSession", str], Awaitable[None]]
    ) -> schema.PromptResponse:
        """A prompt that comes during another waits for it."""
        self._prompts += 1
        number = self._prompts
        async with self._one_prompt:
            self._current = number
            self._result = None
            self.blocks = blocks
            try:
                if number > self._cancelled:
                    await self._answer(answer)
            except asyncio.CancelledError:
                if number > self._cancelled:
                    raise
            finally:
                self.blocks = ()
                if self.is_open:
                    self.updates.settle()
            return schema.PromptResponse(stop_reason="cancelled") if number <= self._cancelled else self._response()

    async def watch(self, work: Callable[[Listener], Awaitable[T]]) -> T:
        """Do `work` and show its events."""
        if self._current <= self._cancelled:
            raise asyncio.CancelledError
        outcome = await work(self.updates)
        if isinstance(outcome, Result):
            self._result = outcome
        return outcome

    async def send(self, text: str) -> None:
        """Do a turn, with all that is attached to the prompt."""
        attached = prompts.attached_to(self.blocks, self.agent.cwd, self.channel.say)
        registry.remember(self._directory, self.agent.project, chat=False)
        await self.watch(partial(self.agent.listen, text, attached=attached.text, pictures=attached.pictures))

    async def _answer(self, answer: Callable[["EditorSession", str], Awaitable[None]]) -> None:
        if not self.is_open:  # the settings could not be used, and may have been mended since
            await self.open()
        self.channel.begin_message()
        while self._untold:
            self.channel.say(self._untold.pop(0))
        await answer(self, prompts.text_of(self.blocks, self.agent.cwd))

    def _response(self) -> schema.PromptResponse:
        """The protocol has fewer reasons than we do, and no place for a turn's tokens, so ours go in `_meta`."""
        result = self._result
        if result is None:
            return schema.PromptResponse(stop_reason="end_turn")
        usage = {
            "inputTokens": result.usage.input_tokens,
            "outputTokens": result.usage.output_tokens,
            "cachedReadTokens": result.usage.cached_tokens,
            "totalTokens": result.usage.total_tokens,
        }
        ours = {"generalagent": {"stopReason": result.stop_reason, "usage": usage}}
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(result.stop_reason, "end_turn"), field_meta=ours)

    async def _release(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        with self._stack:
            await self.agent.aclose()
