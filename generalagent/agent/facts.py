"""What an agent can say of itself."""

from pathlib import Path

from generalagent.agent.core import Core
from generalagent.events.types import Event
from generalagent.interpreter import Interpreter, defaults
from generalagent.loop.context_use import ContextUse
from generalagent.messages import Message


class Facts(Core):
    @property
    def directory(self) -> Path | None:
        """The workspace's folder. None if the workspace is temporary."""
        return self.workspace.directory

    @property
    def project(self) -> Path:
        """The folder where the conversation began, even while that is gone."""
        return self.workspace.home or self.workspace.root

    @property
    def cwd(self) -> Path:
        """The working directory, which blocks can move."""
        return self.session.cwd

    @property
    def interpreters(self) -> list[Interpreter]:
        return self._lineup.all

    @property
    def messages(self) -> list[Message]:
        """The whole conversation. What sub-agents did on the way to their answers is only in `history`."""
        return [message for turn in self.history.turns() for message in turn.messages if not message.delegated]

    def held_tags(self) -> set[str]:
        """The tags of the blocks that a front end should hold back while they stream."""
        return {tag for interpreter in self._lineup.outputs for tag in interpreter.held_tags}

    def statuses(self) -> list[str]:
        """What is live here, a line for each interpreter that has something."""
        return self._lineup.statuses()

    def variables(self) -> list[str]:
        """The live variables, as lines for the user."""
        return self._lineup.variable_lines()

    def plan(self) -> str | None:
        """The plan and how far it has come, if there is one."""
        return defaults.plan_of(self._lineup)

    def context_use(self) -> ContextUse:
        """As far as it is known without asking the provider."""
        return self._loop.window.use() if self._built else ContextUse(tokens=0, limit=0, messages=0)

    async def measure_context(self) -> ContextUse:
        return await self._loop.window.measure(self.model)

    @property
    def cost(self) -> float | None:
        """All the dollars spent in this workspace, in undone turns too. None if no request had a known price."""
        return self.workspace.cost

    def take_notices(self) -> list[Event]:
        """The events from between turns, such as what a resume could not restore. The next turn has any not taken."""
        if self.session.sandbox:
            self.session.sandbox.tell_news()
        return self.session.bus.take_early()

    def mask_secrets_in(self, folder: Path) -> None:
        """Also mask the values in the `.env` files of a folder that is not the working one."""
        self.session.secrets.watch(folder)

    def mask(self, text: str) -> str:
        """The text without the agent's keys."""
        self.session.secrets.refresh(self.session.cwd)
        return self.session.secrets.mask(text)
