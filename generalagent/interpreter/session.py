"""The interpreters' view of their agent: the working directory, the settings, storage, and ways to say things."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from generalagent.approval.gate import Action, Decision, Gate
from generalagent.common.masking import Secrets
from generalagent.errors import AgentError
from generalagent.events.bus import Bus
from generalagent.events.types import Notice, Progress
from generalagent.messages import Message
from generalagent.runtime.jobs import Jobs
from generalagent.runtime.processes import Family
from generalagent.settings import Settings

if TYPE_CHECKING:
    from generalagent.runtime.pty import Lender
    from generalagent.runtime.sandbox.sandbox import Sandbox

T = TypeVar("T")


class Owner(Protocol):
    """What a session needs from its agent."""

    @property
    def root(self) -> Path:
        """The folder where the conversation began."""

    def messages(self) -> list[Message]:
        """The whole conversation, summarised turns included."""

    def keep_note(self, text: str, warning: bool) -> None:
        """Keep a text for the model's next request."""

    def protect(self, path: Path) -> None:
        """Have undo cover a file that is about to change."""

    def kept_python(self) -> dict[str, Any] | None:
        """The Python that the workspace began with. None if it has none yet; empty if it began in format 1."""

    def keep_python(self, python: dict[str, Any]) -> None:
        """Store its `command` and its `source`."""

    def keep_jobs(self, commands: list[str]) -> None:
        """Store which background jobs run, so that a resume can say that they no longer do."""

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        """The provider's embeddings."""


@dataclass(frozen=True, eq=False, repr=False)
class NoOwner:
    """For an interpreter that is used with no agent."""

    root: Path = field(default_factory=Path.cwd)

    def messages(self) -> list[Message]:
        return []

    def keep_note(self, text: str, warning: bool) -> None:
        """There is no model to tell."""

    def protect(self, path: Path) -> None:
        """There is no undo."""

    def kept_python(self) -> dict[str, Any] | None:
        return None

    def keep_python(self, python: dict[str, Any]) -> None:
        """There is no workspace."""

    def keep_jobs(self, commands: list[str]) -> None:
        """There is no resume."""

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        raise AgentError("Embeddings need an agent's model. Unset EMBEDDING_MODEL to search without them.")


@dataclass(frozen=True, eq=False, repr=False)
class Resources:
    """What an agent has before its workspace is open."""

    secrets: Secrets
    storage: Path | None = None  # the workspace's private folder
    family: Family = field(default_factory=Family)
    bus: Bus = field(default_factory=Bus)

    def folder(self, name: str) -> Path:
        return (self.storage or self.family.scratch) / name


@dataclass(frozen=True)
class TurnFacts:
    """What interpreters may know of the turn that is under way."""

    number: int = 0  # counts the turns of this process
    request: str = ""  # what the user typed to begin it
    follows_interruption: bool = False
    resumptions: int = 0  # how often it has gone on, under the next number, after waiting for an approval

    def includes(self, number: int | None) -> bool:
        """Whether that is this turn's number, or was before it waited."""
        return number is not None and number >= self.number - self.resumptions


class Session:
    """Three things change: an interpreter may move `cwd`, the loop sets `turn`, and a front end sets `lender`."""

    def __init__(self, settings: Settings, resources: Resources, owner: Owner, gate: Gate | None = None) -> None:
        self.settings = settings
        self.secrets = resources.secrets
        self.family = resources.family
        self.bus = resources.bus
        self.cwd = owner.root
        self.secrets.watch(owner.root)
        self.turn = TurnFacts()
        self.lender: Lender | None = None  # of the user's terminal
        self.jobs = Jobs(self.family, self.secrets.mask, self.tell, owner.keep_jobs)
        self._resources = resources
        self._owner = owner
        self._gate = gate
        self._shared: dict[type, object] = {}

    @classmethod
    def alone(cls, settings: Settings) -> "Session":
        return cls(settings, Resources(settings.secrets()), NoOwner())

    @property
    def root(self) -> Path:
        """The folder where the conversation began."""
        return self._owner.root

    @property
    def sandbox(self) -> "Sandbox | None":
        """None while it is off."""
        return self.family.sandbox

    def folder(self, name: str) -> Path:
        """A private place for files, which lasts as long as the workspace. It may not exist yet."""
        return self._resources.folder(name)

    def history(self) -> list[Message]:
        """The whole conversation, summarised turns included."""
        return self._owner.messages()

    def shared(self, kind: type[T], make: Callable[[], T]) -> T:
        """The agent's one object of a class, for instances of an interpreter that must agree."""
        if kind not in self._shared:
            self._shared[kind] = make()
        return cast(T, self._shared[kind])

    def protect(self, path: Path) -> None:
        """Call this before changing a file, so that undo covers it wherever it is."""
        self._owner.protect(path)

    def kept_python(self) -> dict[str, Any] | None:
        return self._owner.kept_python()

    def keep_python(self, python: dict[str, Any]) -> None:
        self._owner.keep_python(python)

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        return await self._owner.embed(texts, model)

    def tell(self, text: str, warning: bool = True) -> None:
        """Say something to both the user and the model."""
        text = self.secrets.mask(text)
        self._owner.keep_note(text, warning)
        self.bus.emit_aside(Notice(text, warning))

    def progress(self, text: str) -> None:
        self.bus.emit_aside(Progress(self.secrets.mask(text)))

    async def decide(self, action: Action) -> Decision:
        """Put something to the gate that has come up while an action runs."""
        await self.bus.drain()
        return await self._gate.decide(action) if self._gate else Decision(False)

    def move_to(self, folder: Path) -> None:
        """Take up the working directory that a block's process says it has."""
        if folder == self.cwd:
            return
        if self._can_work_in(folder):
            self.cwd = folder
        elif self.sandbox:
            self.tell(f"That working directory lasts only for its block. The next begins in {self.cwd}.", warning=False)

    def _can_work_in(self, folder: Path) -> bool:
        if not (folder.is_absolute() and os.path.isdir(folder)):
            return False
        return self.sandbox is None or self.sandbox.access(folder) != "hidden"

    def check_cwd(self) -> None:
        """Fall back to a folder that exists, if the working directory has been removed."""
        if not self._can_work_in(self.cwd.absolute()):
            gone = self.cwd
            self.cwd = next(filter(Path.is_dir, [self.root, *self.root.parents]))
            self.tell(f"The working directory {gone} is gone. Now in {self.cwd}.")

    def anchored(self, state: dict[str, Any]) -> dict[str, Any]:
        """Note the project's folder in a state whose strings mention it, such as a PATH with its virtualenv."""
        is_mentioned = _as_in_json(str(self.root)) in json.dumps(state)
        return {**state, "root": str(self.root)} if is_mentioned else state

    def rebased(self, state: dict[str, Any]) -> dict[str, Any]:
        """Make an anchored state point into the project where it is now, after a move or a copy."""
        state = dict(state)
        new = str(self.root)
        old = state.pop("root", new)
        would_be_shell_syntax = re.search(r"""["'$`\\]""", new)  # a saved shell state is a command
        if old in (new, "/") or would_be_shell_syntax:
            return state
        whole_path = rf"(?<![\w.-]){re.escape(_as_in_json(old))}(?![\w.-])"
        return dict(json.loads(re.sub(whole_path, lambda _: _as_in_json(new), json.dumps(state))))


def _as_in_json(text: str) -> str:
    return json.dumps(text)[1:-1]
