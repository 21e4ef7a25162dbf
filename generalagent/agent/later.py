"""Approving an action later, as a web app needs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from generalagent.agent.turns import Turns
from generalagent.approval import Action, Decision
from generalagent.errors import NotPendingError
from generalagent.events.bus import Listener
from generalagent.events.plain_text import Printer
from generalagent.events.types import Result

if TYPE_CHECKING:
    from generalagent.loop.turn import Ending


class Later(Turns):
    async def pending(self) -> Action | None:
        """The action at which the last turn stopped with `needs_approval`, as it would be now."""
        async with self._work.holding():
            found = await self._loop.describe_pending()
        return replace(found.action, id=found.id) if found else None

    async def decide(
        self, action_id: str, answer: Decision | bool | str, listener: Listener | None = None, *, output: Any = None
    ) -> Result:
        """Answer `pending()`, and go on with its turn. Raises NotPendingError if it is gone, or has changed."""
        if not isinstance(action_id, str):
            raise TypeError(f"decide takes the action's id, which is a string, and not {action_id!r:.80}.")
        decision = Decision.of(answer)
        if decision.sandbox:
            raise ValueError("To answer with the sandbox, call enter_sandbox(), and then approve.")
        turn = self._new_turn("", output=output)
        turn.is_resumed = True

        async def go_on() -> "Ending":
            model = self.model
            found = await self._loop.describe_pending()
            if found is None or found.id != action_id:
                raise NotPendingError("That action no longer waits, or has changed. Nothing ran. Ask pending() again.")
            found.proposals.answer_first(found.action, decision)
            return await self._loop.resume(turn, model, found.proposals)

        return await self._run(turn, go_on, listener or Printer(None))
