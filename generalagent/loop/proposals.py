"""Shows a reply's actions and takes them to the gate, so that one answer can cover several."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from generalagent.approval.gate import Action, Decision, Gate
from generalagent.errors import AgentError
from generalagent.events import ActionProposed
from generalagent.events.bus import resolved
from generalagent.interpreter.session import Session
from generalagent.loop.confining import Confinement
from generalagent.loop.invocation import Invocation

_LACKS_SECRET = (
    "It held something like a secret, which is never stored, so it could not wait for approval. "
    "Have it take the secret from a variable or a file."
)


class Proposals:
    """For the actions of one reply.

    When the first of them has to be asked about, the later ones are shown with it. Each is described again when its
    time comes, and an answer holds only for exactly what was shown.
    """

    def __init__(
        self, session: Session, gate: Gate, confinement: Confinement, invocations: Sequence[Invocation]
    ) -> None:
        self._session = session
        self._gate = gate
        self._confinement = confinement
        self.invocations = list(invocations)
        self._shown: dict[str, Action] = {}  # by id, as are the answers
        self._answers: dict[str, Decision] = {}

    async def describe(self, invocation: Invocation, earlier: Sequence[Invocation] = ()) -> Action:
        """The action as the gate and the user see it, once the `earlier` ones have run."""
        if invocation.lacks_secret:
            raise AgentError(_LACKS_SECRET)
        interpreter = invocation.interpreter
        texts = [each.text for each in earlier if each.interpreter is interpreter]
        preview = interpreter.preview_after(invocation.text, texts) if texts else interpreter.preview(invocation.text)
        preview = await resolved(preview)
        shown, language = (preview, "text") if isinstance(preview, str) else preview
        is_way_out = self._session.sandbox is not None and interpreter.confinement(invocation.text) == "outside"
        needs_user = interpreter.needs_user(invocation.text)
        return Action(
            invocation.name,
            invocation.text,
            self._session.secrets.mask_for_approval(shown, invocation.text),
            language,
            interpreter.scope(invocation.text),
            invocation.id,
            place=interpreter.place(invocation.text),
            is_tool=bool(invocation.call_id),
            may_be_example=invocation.may_be_example,
            is_buried=invocation.is_buried,
            always_asks=is_way_out or needs_user,
            is_way_out=is_way_out,
            needs_user=needs_user,
        )

    def show(self, invocation: Invocation, action: Action) -> None:
        """Show it, unless it has been shown just so."""
        if self._shown.get(action.id) == action:
            return
        self._shown[action.id] = action
        answer = self._answers.get(action.id)
        if answer and answer.approved:
            del self._answers[action.id]
        self._session.bus.emit(
            ActionProposed(action.name, invocation.input, action.preview, action.language, action.id)
        )

    def is_answered(self, invocation: Invocation) -> bool:
        return invocation.id in self._answers

    async def decide(self, invocation: Invocation, action: Action) -> Decision:
        """Raises NobodyToAskError."""
        if action.id in self._answers:
            return self._answers[action.id]
        if self._gate.allows(action):
            return Decision(True)
        following = await self._show_following(invocation)
        await self._session.bus.drain()
        offers_sandbox = self._session.sandbox is None
        decision = await self._gate.decide(replace(action, following=following, offers_sandbox=offers_sandbox))
        if decision.sandbox:
            return await self._decide_in_sandbox(invocation, action)
        self._answer_following(following, decision)
        return decision

    async def describe_first(self) -> Action:
        """For an answer that comes later, by `answer_first`. Nothing is shown."""
        first = self.invocations[0]
        following = await self._following(first)
        try:
            action = await self.describe(first)
        except AgentError as error:  # such as an edit to a file that is gone; taking it up tells the model
            action = Action(first.name, first.text, f"This can no longer be done. {error}", id=first.id)
        return replace(action, following=tuple(following.values()))

    def answer_first(self, action: Action, decision: Decision) -> None:
        self._answers[action.id] = decision
        self._gate.remember(action, decision)
        self._answer_following(action.following, decision)
        self._shown.update({each.id: each for each in (action, *action.following)})

    def _answer_following(self, following: Sequence[Action], decision: Decision) -> None:
        for each in following if decision.for_all else ():
            self._answers[each.id] = replace(decision, edited=None)
            self._gate.remember(each, decision)

    async def _decide_in_sandbox(self, invocation: Invocation, action: Action) -> Decision:
        """If the sandbox does not take the action, the user is asked again. A second "s" is a no."""
        await self._confinement.enter()
        await self._session.bus.drain()
        if not invocation.asks:
            return Decision(True)
        return await self._gate.decide(action)

    async def _show_following(self, invocation: Invocation) -> tuple[Action, ...]:
        following = await self._following(invocation)
        for later, action in following.items():
            self.show(self.invocations[later], action)
        return tuple(following.values())

    async def _following(self, invocation: Invocation) -> dict[int, Action]:
        """The later actions that would be asked about, by place. One that cannot be described yet waits."""
        place = self.invocations.index(invocation)
        following = {}
        for number, later in enumerate(self.invocations[place + 1 :], place + 1):
            if invocation.may_be_example:  # if it runs, they are dropped
                break
            action = await self._described_if_asked(later, earlier=self.invocations[place:number])
            if action:
                following[number] = action
            if later.may_be_example:
                break
        return following

    async def _described_if_asked(self, invocation: Invocation, earlier: Sequence[Invocation]) -> Action | None:
        with suppress(Exception):
            if invocation.id not in self._answers and invocation.asks:
                action = await self.describe(invocation, earlier)
                return None if self._gate.allows(action) else action
        return None
