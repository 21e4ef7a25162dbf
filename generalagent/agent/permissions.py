"""What the user allows an agent: approval, trust and the sandbox."""

from typing import TYPE_CHECKING, Self

from generalagent.agent.core import Core
from generalagent.approval import Approver

if TYPE_CHECKING:
    pass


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
        self._gate.allowed = other._gate.allowed

    @property
    def is_trusted(self) -> bool:
        return self.workspace.trusted

    def trust(self) -> None:
        """Load the saved state of someone else's workspace. Doing so can run their code."""
        self.workspace.trust()
        self.session.bus.take_early()
        self._loop.checkpoint.recover()
