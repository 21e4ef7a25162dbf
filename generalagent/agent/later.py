"""Approving an action later, as a web app needs."""

from dataclasses import dataclass, replace
from typing import Any

from generalagent.agent.turns import Turns
from generalagent.approval import Action, Decision
from generalagent.errors import NotPendingError
from generalagent.events import Result
from generalagent.events.bus import Listener
from generalagent.events.plain_text import Printer
from generalagent.loop.pending import find_pending
from generalagent.loop.proposals import Proposals
from generalagent.loop.turn import Ending


@dataclass(frozen=True)
class _Described:
    id: str  # the same in every process
    action: Action
    proposals: Proposals


class Later(Turns):
    async def pending(self) -> Action | None:
        """The action at which the last turn stopped with `needs_approval`, as it would be now."""
        async with self._work.holding():
            found = await self._described()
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

        async def go_on() -> Ending:
            model = self.model
            found = await self._described()
            if found is None or found.id != action_id:
                raise NotPendingError("That action no longer waits, or has changed. Nothing ran. Ask pending() again.")
            found.proposals.answer_first(found.action, decision)
            return await self._loop.resume(turn, model, found.proposals)

        return await self._run(turn, go_on, listener or Printer(None))

    async def _described(self) -> _Described | None:
        pending = find_pending(self.workspace.log)
        if pending is None:
            return None
        pending = pending.inner or pending
        self.session.check_cwd()
        proposals = self._loop.actions.proposals(pending.invocations(self._lineup, self._loop.actor.tools))
        action = await proposals.describe_first()
        return _Described(pending.id_of(action, self.session.cwd, self.workspace.trusted), action, proposals)
