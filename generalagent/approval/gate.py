"""The gate that every action passes, which asks the approver unless the action is allowed already."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field

from generalagent.events.bus import resolved


@dataclass(frozen=True)
class Action:
    """A matched block or a native tool call, waiting for a decision."""

    name: str
    text: str  # the block, or the call's arguments as JSON
    preview: str  # what it would do: the code, or a diff
    language: str = "text"
    scope: str = ""  # what "always" would allow, if that is less than everything with this name
    id: str = field(default="", compare=False)  # the `action_id` of its events
    may_be_example: bool = False  # it lacks the mark `run`, so "always" does not cover it
    following: tuple["Action", ...] = field(default=(), compare=False)  # the reply's later actions that wait too


@dataclass(frozen=True)
class Decision:
    approved: bool
    reason: str = ""  # goes to the model with a refusal
    edited: str | None = None  # the user's version of `Action.text`, to run in its place
    always: bool = False  # stop asking about this interpreter or tool until exit
    for_all: bool = False  # it is also the answer for each of `Action.following`

    @classmethod
    def of(cls, answer: object) -> "Decision":
        """Take a Decision as it is, a string as if it were typed at the prompt, and anything else by its truth."""
        if isinstance(answer, Decision):
            return answer
        if not isinstance(answer, str):
            return cls(bool(answer))
        word = answer.strip().lower()
        if word in ("y", "yes"):
            return cls(True)
        if word in ("a", "always"):
            return cls(True, always=True)
        if word in ("n", "no"):
            return cls(False)
        return cls(False, reason=answer.strip())


Approver = Callable[[Action], Decision | bool | str | Awaitable[Decision | bool | str] | None]
# While an action runs: gives the gate's answer about it.
gate_answer: ContextVar[Callable[[], bool] | None] = ContextVar("gate_answer", default=None)


class Gate:
    def __init__(self, approve: Approver, auto_run: bool) -> None:
        self.approve = approve
        self.auto_run = auto_run
        self.allowed: set[str] = set()

    def allows(self, action: Action) -> bool:
        """Whether it runs with nobody asked."""
        is_always_allowed = action.name in self.allowed or action.scope in self.allowed
        return self.auto_run or (is_always_allowed and not action.may_be_example)

    async def decide(self, action: Action) -> Decision:
        if self.allows(action):
            return Decision(True)
        answer = await resolved(self.approve(action))
        decision = Decision.of(answer)
        self.remember(action, decision)
        return decision

    def remember(self, action: Action, decision: Decision) -> None:
        if decision.approved and decision.always:
            self.allowed.add(action.scope or action.name)

    def confirm(self, action: Action) -> bool:
        """Decide from sync code, which may be holding up the running event loop."""
        pool = ThreadPoolExecutor(1)
        loop = asyncio.new_event_loop()
        question = loop.create_task(self.decide(action))
        try:
            decision = pool.submit(loop.run_until_complete, question).result()
        finally:
            loop.call_soon_threadsafe(question.cancel)
            pool.shutdown()
            loop.close()
        return decision.approved and decision.edited is None
