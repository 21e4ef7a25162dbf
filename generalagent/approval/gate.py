"""The gate that every action passes, which asks the approver unless the action is allowed already. It fails closed."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from generalagent.errors import NobodyToAskError
from generalagent.events.bus import resolved


@dataclass(frozen=True)
class Permission:
    """What an "always" has allowed."""

    is_tool: bool
    name: str
    scope: str
    place: str

    def __str__(self) -> str:
        kind = f"tool {self.name}" if self.is_tool else self.scope or self.name
        return f"{kind} {self.place}".strip()


@dataclass(frozen=True)
class Action:
    """A matched block or a native tool call, waiting for a decision."""

    name: str
    text: str  # the block, or the call's arguments as JSON
    preview: str  # what it would do: the code, or a diff
    language: str = "text"
    scope: str = ""  # what "always" would allow, if that is less than everything with this name
    id: str = field(default="", compare=False)  # the `action_id` of its events
    place: str = ""  # where "always" would allow it, such as "in the project"
    is_tool: bool = False
    may_be_example: bool = False  # it lacks the mark `run`, so "always" does not cover it
    always_asks: bool = False  # neither "always" nor auto-run covers it
    offers_sandbox: bool = field(default=False, compare=False)  # the answer "s" would do something
    is_buried: bool = field(default=False, compare=False)  # the reply shows another block after it
    question: str = ""  # for one that comes up while another runs, and has not been shown
    following: tuple["Action", ...] = field(default=(), compare=False)  # the reply's later actions that wait too
    is_way_out: bool = False  # it runs outside the sandbox
    needs_user: bool = False  # it takes over the user's terminal

    @property
    def permission(self) -> Permission:
        return Permission(self.is_tool, self.name, self.scope, self.place)


@dataclass(frozen=True)
class Decision:
    """The answer to a request for approval."""

    approved: bool
    reason: str = ""  # goes to the model with a refusal
    edited: str | None = None  # the user's version of `Action.text`, to run in its place
    always: bool = False  # stop asking about actions of this kind, in this place, until exit
    for_all: bool = False  # it is also the answer for each of `Action.following`
    ends_turn: bool = False  # with a refusal: the model is not called again
    sandbox: bool = False  # turn the sandbox on, and then decide again

    def __post_init__(self) -> None:
        for name in ("approved", "always", "for_all", "sandbox"):
            if not isinstance(getattr(self, name), bool):
                raise TypeError(f"A Decision's `{name}` must be True or False, not {getattr(self, name)!r}.")

    @classmethod
    def of(cls, answer: object) -> "Decision":
        """Take a Decision as it is, and a string as if it were typed at the prompt. None is a no."""
        if isinstance(answer, Decision):
            return answer
        if answer is None or isinstance(answer, bool):
            return cls(answer is True)
        if not isinstance(answer, str):
            raise TypeError(f"approve must return True, False, a string or a Decision, not {answer!r}. Nothing ran.")
        return _ANSWERS.get(answer.strip().lower()) or cls(False, reason=answer.strip())


_ANSWERS = {
    **dict.fromkeys(("y", "yes"), Decision(True)),
    **dict.fromkeys(("a", "always"), Decision(True, always=True)),
    **dict.fromkeys(("n", "no"), Decision(False)),
    **dict.fromkeys(("s", "sandbox"), Decision(False, sandbox=True)),
}
Approver = Callable[[Action], Decision | bool | str | Awaitable[Decision | bool | str] | None]
# While an action runs: gives the gate's answer about it.
gate_answer: ContextVar[Callable[[], bool] | None] = ContextVar("gate_answer", default=None)


def later(action: Action) -> Decision:
    """An approver that ends the turn, and leaves the action to `Agent.pending` and `Agent.decide`."""
    raise NobodyToAskError("The answer comes later.")


class Gate:
    def __init__(self, approve: Approver, auto_run: bool) -> None:
        self.approve = approve
        self._auto_run = auto_run
        self.distrusts_auto_run = False  # a sandbox is wanted, and auto-run must not reach beyond it
        self.allowed: list[Permission] = []

    @property
    def auto_run(self) -> bool:
        return self._auto_run and not self.distrusts_auto_run

    def allows(self, action: Action) -> bool:
        """Whether it runs with nobody asked."""
        if action.always_asks:
            return False
        if self.auto_run:
            return True
        covering = (action.permission, replace(action.permission, scope=""))
        return not action.may_be_example and any(each in self.allowed for each in covering)

    async def decide(self, action: Action) -> Decision:
        if self.allows(action):
            return Decision(True)
        answer = await resolved(self.approve(action))
        decision = Decision.of(answer)
        if decision.sandbox:  # whatever else it says, it is no yes to running unconfined
            return Decision(False, sandbox=True)
        self.remember(action, decision)
        return decision

    def remember(self, action: Action, decision: Decision) -> None:
        is_new = action.permission not in self.allowed
        if decision.approved and decision.always and is_new and not action.always_asks:
            self.allowed.append(action.permission)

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
