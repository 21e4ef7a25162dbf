"""The ways to have an agent do a turn."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from generalagent.agent.core import Core
from generalagent.approval import later
from generalagent.common.blocking import wait_for
from generalagent.events.bus import Listener
from generalagent.events.plain_text import Printer, to_stdout
from generalagent.events.types import Event, Result
from generalagent.interpreter import defaults
from generalagent.messages import Image, Message

if TYPE_CHECKING:
    from generalagent.loop.invocation import Invocation
    from generalagent.loop.turn import Ending, Turn

Recall = Callable[[str | None], object]
_NOBODY_TO_ASK = (
    "An action needs approval, and there is nobody to ask, so it did not run. "
    "Give the Agent approve=, sandbox=True or auto_run=True, or answer agent.pending()."
)


class Turns(Core):
    async def run(
        self,
        text: str,
        output_recall: Recall | None = to_stdout,
        *,
        attached: str = "",
        pictures: Iterable[Image] = (),
        output: Any = None,
    ) -> Result:
        """Do one turn. `output_recall` gets its text as it comes, then None. `attached` is data for the model.

        With a type as `output`, the result's `value` is the answer as one of that type.
        """
        result = await self.listen(text, Printer(output_recall), attached=attached, pictures=pictures, output=output)
        if result.stop_reason == "needs_approval" and self._gate.approve is not later:
            print(_NOBODY_TO_ASK, file=sys.stderr)
        return result

    def run_sync(
        self,
        text: str,
        output_recall: Recall | None = to_stdout,
        *,
        attached: str = "",
        pictures: Iterable[Image] = (),
        output: Any = None,
    ) -> Result:
        """`run`, for code that is not async."""
        turn = self.run(text, output_recall, attached=attached, pictures=pictures, output=output)
        return wait_for(turn, self.interrupt)

    async def listen(
        self, text: str, listener: Listener, *, attached: str = "", pictures: Iterable[Image] = (), output: Any = None
    ) -> Result:
        """Do one turn, giving each event to a sync or async function."""
        turn = self._new_turn(text, attached, pictures, output)
        return await self._run(turn, lambda: self._loop.answer(turn, self.model), listener)

    async def stream(
        self, text: str, *, attached: str = "", pictures: Iterable[Image] = (), output: Any = None
    ) -> AsyncGenerator[Event, None]:
        """Do one turn and yield its events. The turn waits for the reader, and leaving early interrupts it."""
        turn = partial(self.listen, text, attached=attached, pictures=pictures, output=output)
        async with aclosing(self._work.events_of(turn)) as events:
            async for event in events:
                yield event

    def steer(self, text: str, *, attached: str = "", pictures: Iterable[Image] = ()) -> None:
        """Queue a message for the model's next step. It approves nothing, and no input interpreter sees it."""
        self._queued.append(Message("user", text, attached=attached, images=tuple(pictures)))

    @property
    def queued(self) -> list[str]:
        return [message.content for message in self._queued]

    def take_queued(self) -> list[str]:
        """Take back what no step has taken. Otherwise it goes with the next turn."""
        texts = self.queued
        self._queued.clear()
        return texts

    async def run_block(self, block: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """Run a block that the user wrote, with no model call. The conversation keeps `said` and the result."""
        return await self._run_typed(self._loop.invocation_of(block), listener, said, approved)

    async def run_example(self, listener: Listener) -> Result:
        """`run_block`, for the last example that the model gave. The user is asked even after "always"."""
        block = self._lineup.last_example(self.workspace.log.messages())
        invocation = self._loop.invocation_of(block, may_be_example=True)
        return await self._run_typed(invocation, listener, said=f"I am running your example:\n{block}")

    async def run_command(self, command: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """`run_block`, for a command in the agent's shell. It has the user's terminal, if one is lent."""
        block = defaults.block_to_run(command, in_terminal=self.session.lender is not None)
        return await self.run_block(block, listener, said, approved)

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

    def _new_turn(self, text: str, attached: str = "", pictures: Iterable[Image] = (), output: Any = None) -> "Turn":
        return self._loop.new_turn(text, attached, tuple(pictures), self.max_cost, output)

    async def _run(self, turn: "Turn", work: Callable[[], Awaitable["Ending"]], listener: Listener) -> Result:
        return await self._work.run(partial(self._loop.run, turn, work), listener)

    async def _run_typed(
        self, invocation: "Invocation", listener: Listener, said: str, approved: bool = False
    ) -> Result:
        turn = self._loop.new_turn(said)
        return await self._run(turn, partial(self._loop.run_typed_block, turn, invocation, approved), listener)
