"""What the user allows an agent: approval, trust and the sandbox."""

from typing import Self

from generalagent.agent.core import Core
from generalagent.approval import Approver
from generalagent.errors import SandboxError
from generalagent.interpreter.one_python import trust_python, untrusted_places
from generalagent.runtime.sandbox.allowances import Allowances


class Permissions(Core):
    @property
    def auto_run(self) -> bool:
        return self._gate.auto_run

    def ask_with(self, approve: Approver) -> None:
        """Put another function in the place of the `approve` option."""
        self._gate.approve = approve

    def take_choices_from(self, other: Self) -> None:
        """Go on with another agent's model, and with what the user has always allowed there."""
        self.model = other.model
        if self.session.root == other.session.root:  # "in the project" means another place otherwise
            self._gate.allowed = other._gate.allowed

    @property
    def is_sandboxed(self) -> bool:
        return self.session.sandbox is not None

    def require_sandbox(self) -> None:
        """Raise SandboxError, which says why, unless the sandbox is on. For a program with nobody to ask instead."""
        if not self.is_sandboxed:
            raise self._confinement.why_not or SandboxError("it was not asked for")

    async def enter_sandbox(self) -> None:
        """Turn the sandbox on between turns. If it cannot start, `take_notices` says why."""
        async with self._work.holding():
            await self._confinement.enter()

    def permissions(self) -> list[str]:
        """What runs unasked because the user has said so: each "always", and what the sandbox is allowed."""
        return [*map(str, self._gate.allowed), *(allowance.label for allowance in self._allowances().each())]

    def revoke(self, permission: str) -> None:
        """Take back one of `permissions()`."""
        self._gate.allowed[:] = [each for each in self._gate.allowed if str(each) != permission]
        kept = Allowances()
        for allowance in self._allowances().each():
            if allowance.label != permission:
                kept |= allowance
        if self.is_sandboxed:
            self._confinement.allow(kept)

    def _allowances(self) -> Allowances:
        return self.session.sandbox.allowances if self.session.sandbox else Allowances()

    @property
    def is_trusted(self) -> bool:
        return self.workspace.trusted and not untrusted_places(self.session)

    def trust_question(self) -> str:
        """What to ask the user before `trust`, while it is not trusted."""
        reasons = []
        if self.workspace.holds_confined_state:
            reasons.append("The saved state is from the sandbox. Loading it can run code from there, unconfined.")
        elif not self.workspace.trusted:
            reasons.append(
                f"{self.workspace.directory} was saved by someone else. Loading its state can run their code."
            )
        for place in untrusted_places(self.session):
            reasons.append(f"{place} has changed since the sandbox could write it. Using it can run code from there.")
        return " ".join([*reasons, "Trust it?"])

    def trust(self) -> None:
        """Load the saved state and the Python that are someone else's, or from the sandbox. That can run their code."""
        self.workspace.trust()
        self.session.bus.take_early()
        self._confinement.begin(self._wants_sandbox)
        trust_python(self.session)
        self._checkpoint.recover()
