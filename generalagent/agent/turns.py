"""The ways to have an agent do a turn."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing, suppress
from functools import partial

from generalagent.agent.core import Core
from generalagent.events import Event, Result
from generalagent.events.bus import Listener
from generalagent.events.plain_text import Printer, to_stdout
from generalagent.interpreter import defaults
from generalagent.loop.invocation import Invocation
from generalagent.loop.turn import Budget, Ending, Turn
from generalagent.messages import Image, Message


class Turns(Core):
    async def run(
        self,
        text: str,
        output_recall: Callable[[str | None], object] | None = to_stdout,
        *,
        attached: str = "",
        pictures: Iterable[Image] = (),
    ) -> Result:
        """Do one turn. `output_recall` gets its text as it comes, then None. `attached` is data for the model."""
        return await self.listen(text, Printer(output_recall), attached=attached, pictures=pictures)

    async def listen(
        self, text: str, listener: Listener, *, attached: str = "", pictures: Iterable[Image] = ()
    ) -> Result:
        """Do one turn, giving each event to a sync or async function."""
        turn = Turn(text, attached, tuple(pictures), Budget(self.max_cost))
        return await self._run(turn, lambda: self._loop.answer(turn, self.model), listener)

    async def stream(
        self, text: str, *, attached: str = "", pictures: Iterable[Image] = ()
    ) -> AsyncGenerator[Event, None]:
        """Do one turn and yield its events. The turn waits for the reader, and leaving early interrupts it."""
        turn = partial(self.listen, text, attached=attached, pictures=pictures)
        async with aclosing(self._work.events_of(turn)) as events:
            async for event in events:
                yield event

    def steer(self, text: str, *, attached: str = "", pictures: Iterable[Image] = ()) -> None:
        """Queue a message for the model's next step. It approves nothing, and no input interpreter sees it."""
        self._loop.queued.append(Message("user", text, attached=attached, images=tuple(pictures)))

    @property
    def queued(self) -> list[str]:
        return [message.content for message in self._loop.queued]

    def take_queued(self) -> list[str]:
        """Take back what no step has taken. Otherwise it goes with the next turn."""
        texts = self.queued
        self._loop.queued.clear()
        return texts

    async def run_block(self, block: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """Run a block that the user wrote, with no model call. The conversation keeps `said` and the result."""
        return await self._run_typed(Invocation(self._lineup.runner_of(block), block), listener, said, approved)

    async def run_example(self, listener: Listener) -> Result:
        """`run_block`, for the last example that the model gave. The user is asked even after "always"."""
        block = self._lineup.last_example(self.workspace.log.messages())
        invocation = Invocation(self._lineup.runner_of(block), block, may_be_example=True)
        return await self._run_typed(invocation, listener, said=f"I am running your example:\n{block}")

    async def run_command(self, command: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """`run_block`, for a command in the agent's shell."""
        return await self.run_block(defaults.block_to_run(command), listener, said, approved)

    async def read(self, sources: Sequence[str], listener: Listener) -> Result:
        """Index files, folders, globs or URLs, in a turn with no model call."""
        return await self.listen(defaults.block_to_read(sources), listener)

    async def drop_plan(self, listener: Listener) -> Result:
        return await self.listen(defaults.BLOCK_TO_DROP_PLAN, listener)

    async def compact(self, listener: Listener) -> bool:
        """Summarise all but the last turn now. False if there is nothing to summarise."""
        self._loop.window.load(self.model)

        async def summarise() -> bool:
            with suppress(asyncio.CancelledError):
                return await self._loop.compact(self.model)
            return False

        return await self._work.run(summarise, listener)

    async def _run(self, turn: Turn, work: Callable[[], Awaitable[Ending]], listener: Listener) -> Result:
        return await self._work.run(partial(self._loop.run, turn, work), listener)

    async def _run_typed(self, invocation: Invocation, listener: Listener, said: str, approved: bool = False) -> Result:
        turn = Turn(said)
        return await self._run(turn, partial(self._loop.run_typed_block, turn, invocation, approved), listener)
