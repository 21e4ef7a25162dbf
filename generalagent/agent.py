"""Agent: all that a program or a front end can do. The work itself is done in `loop/`."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from generalagent.approval import Approver, Gate
from generalagent.approval.tty import TerminalApprover
from generalagent.errors import AgentError
from generalagent.events import Event, Result
from generalagent.events.bus import Listener
from generalagent.events.callbacks import listeners_for
from generalagent.events.plain_text import Printer, to_stdout
from generalagent.interpreter import Interpreter, defaults
from generalagent.interpreter.native import NativeTools
from generalagent.llm import Model
from generalagent.llm.choice import ModelChoice
from generalagent.loop.assembly import assemble
from generalagent.loop.context_window import ContextUse
from generalagent.loop.going_back import Move
from generalagent.loop.invocation import Invocation
from generalagent.loop.one_at_a_time import OneAtATime
from generalagent.loop.turn import Ending, Turn
from generalagent.messages import Image, Message
from generalagent.settings import Settings
from generalagent.tools import Tools
from generalagent.workspace import forking
from generalagent.workspace.history import History

if TYPE_CHECKING:
    from generalagent.workspace.moving import Moved
    from generalagent.workspace.restoring import Restored

StrPath = str | os.PathLike[str]


class Agent:
    """A conversation with a model that acts through interpreters and tools. `docs/library.md` has the options."""

    def __init__(
        self,
        workspace: StrPath | None = None,
        *,
        input_interpreters: Iterable[Interpreter] | None = None,
        output_interpreters: Iterable[Interpreter] | None = None,
        tools: Iterable[Any] | None = None,
        model: Model | str | None = None,
        system_prompt: str | None = None,
        auto_run: bool | None = None,
        approve: Approver | None = None,
        callbacks: object = None,
        max_steps: int = 50,
        trust: bool = False,
        settings: Settings | None = None,
        watch_files: bool = True,
        cwd: StrPath | None = None,
        messages: Iterable[Message] = (),
    ) -> None:
        if isinstance(auto_run, str) or isinstance(trust, str):  # "n" would count as true
            raise TypeError("auto_run and trust take True or False, not a string.")
        self.settings = settings or Settings.load()
        self.tools = Tools(tools or ())
        if auto_run is None:  # AUTO_RUN speaks for the terminal's question, and does not overrule `approve`
            auto_run = self.settings.auto_run and approve is None
        self._gate = Gate(approve or TerminalApprover(), auto_run)
        self._lineup = defaults.lineup_of(input_interpreters or (), output_interpreters or (), system_prompt)
        self._models = ModelChoice(self.settings, model)
        # Nothing that is closed refers back to the Agent, so dropping it closes them at once and frees the lock.
        closing = ExitStack()
        self._close = weakref.finalize(self, _close, closing, os.getpid())
        try:
            parts = assemble(
                closing,
                directory=None if workspace is None else _absolute(workspace),
                cwd=_existing_folder(cwd),
                settings=self.settings,
                secrets=self._models.secrets,
                embedder=self._models.embed,
                lineup=self._lineup,
                tools=NativeTools(self.tools, defaults.tools_for_blocks(self._lineup)),
                gate=self._gate,
                max_steps=max_steps,
                watch_files=watch_files,
            )
            self._loop = parts.loop
            self._going_back = parts.going_back
            self.workspace = self._loop.workspace
            self.session = self._loop.session
            self.history = History(self.workspace)
            self._work = OneAtATime(self.session.bus, listeners_for(callbacks))
            if trust:
                self.workspace.trust()
            self._loop.checkpoint.recover()
            self.workspace.begin_with(messages)
        except BaseException:
            self.close()
            raise

    @classmethod
    def empty(cls, workspace: StrPath | None = None, **options: Any) -> Self:
        """A plain chatbot: Role and memory."""
        return cls(workspace, **options)

    @classmethod
    def default(cls, workspace: StrPath | None = None, **options: Any) -> Self:
        """An agent with every built-in interpreter and tool. Yours come first, and replace those of their class."""
        options["settings"] = options.get("settings") or Settings.load()
        inputs, outputs = defaults.built_in(options["settings"])
        options["input_interpreters"] = defaults.after(options.get("input_interpreters") or (), inputs)
        options["output_interpreters"] = defaults.after(options.get("output_interpreters") or (), outputs)
        return cls(workspace, **options)

    # Turns

    async def run(
        self,
        text: str,
        output_recall: Callable[[str | None], object] | None = to_stdout,
        *,
        attached: str = "",
        pictures: Iterable[Image] = (),
    ) -> Result:
        """Do one turn. `output_recall` gets its text as it comes, then None. `attached` is data for the model."""
        return await self.listen(text, Printer(output_recall), attached=attached, pictures=pictures)

    async def listen(
        self, text: str, listener: Listener, *, attached: str = "", pictures: Iterable[Image] = ()
    ) -> Result:
        """Do one turn, giving each event to a sync or async function."""
        turn = Turn(text, attached, tuple(pictures))
        return await self._run(turn, lambda: self._loop.answer(turn, self.model), listener)

    async def stream(
        self, text: str, *, attached: str = "", pictures: Iterable[Image] = ()
    ) -> AsyncGenerator[Event, None]:
        """Do one turn and yield its events. The turn waits for the reader, and leaving early interrupts it."""
        turn = partial(self.listen, text, attached=attached, pictures=pictures)
        async with aclosing(self._work.events_of(turn)) as events:
            async for event in events:
                yield event

    async def run_block(self, block: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """Run a block that the user wrote, with no model call. The conversation keeps `said` and the result."""
        return await self._run_typed(Invocation(self._lineup.runner_of(block), block), listener, said, approved)

    async def run_example(self, listener: Listener) -> Result:
        """`run_block`, for the last example that the model gave. The user is asked even after "always"."""
        block = self._lineup.last_example(self.messages)
        invocation = Invocation(self._lineup.runner_of(block), block, may_be_example=True)
        return await self._run_typed(invocation, listener, said=f"I am running your example:\n{block}")

    async def run_command(self, command: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """`run_block`, for a command in the agent's shell."""
        return await self.run_block(defaults.block_to_run(command), listener, said, approved)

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
                return await self._loop.window.compact(self.model)
            return False

        return await self._work.run(summarise, listener)

    def interrupt(self) -> None:
        """Stop the turn that is under way. It ends with `stop_reason == "interrupted"`."""
        self._work.interrupt()

    # Going back

    async def undo(self, keep: Collection[str] = ()) -> "Moved | None":
        """Take back the last turn: its messages, its state, its files and git. None if there is no turn.

        `keep` names files or folders to leave as they are, relative to the project's folder.
        """
        if isinstance(keep, str):
            raise TypeError("keep takes a list of names, not a string.")
        return await self._move(lambda mover: mover.undo(keep))

    async def redo(self) -> "Moved | None":
        return await self._move(lambda mover: mover.redo())

    async def return_to(self, turn: int) -> "Moved":
        """Go to the end of one of `history.undone_turns()`, by its number."""
        moved = await self._move(lambda mover: mover.return_to(turn))
        assert moved
        return moved

    async def restore(self, path: StrPath, version: int | None = None) -> "Restored":
        """Bring back a file or folder as an undo last took it away, or as its numbered `version`."""
        await self._work.wait()
        return await self._going_back.restore(self.history.locate(Path(path)), version)

    async def fork(self, directory: StrPath) -> Path:
        """Make an independent workspace with the same conversation and live state."""
        target = _absolute(directory)
        await self._work.wait()
        await self._loop.checkpoint.settle()
        forking.fork(self.workspace, target)
        return target

    # What is here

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
        """The whole conversation."""
        return [message for turn in self.history.turns() for message in turn.messages]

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
        return self._loop.window.use()

    async def measure_context(self) -> ContextUse:
        self._loop.window.load(self.model)
        use = self.context_use()
        return replace(use, limit=use.limit or await self.model.context_limit())

    def take_notices(self) -> list[Event]:
        """The events from between turns, such as what a resume could not restore. The next turn has any not taken."""
        return self.session.bus.take_early()

    def mask(self, text: str) -> str:
        """The text without the agent's keys."""
        return self.session.secrets.mask(text)

    # The user's choices

    @property
    def model(self) -> Model:
        """Chosen at first use, so that `undo` and `fork` need no key. It can be set between turns."""
        return self._models.model

    @model.setter
    def model(self, model: Model | str) -> None:
        self._models.choose(model)
        self._loop.window.reset()

    @property
    def auto_run(self) -> bool:
        return self._gate.auto_run

    def ask_with(self, approve: Approver) -> None:
        """Put another function in the place of the `approve` option."""
        self._gate.approve = approve

    def take_choices_from(self, other: "Agent") -> None:
        """Go on with another agent's model, and with what the user has always allowed there."""
        self.model = other.model
        self._gate.allowed = other._gate.allowed

    @property
    def is_trusted(self) -> bool:
        return self.workspace.trusted

    def trust(self) -> None:
        """Load the saved state of someone else's workspace. Doing so can run their code."""
        self.workspace.trust()
        self.take_notices()
        self._loop.checkpoint.recover()

    # Closing

    def close(self) -> None:
        """End the child processes and release the workspace."""
        self._close()

    async def aclose(self) -> None:
        """Stop the turn that is under way, if there is one, let its state be saved, and close."""
        try:
            self.interrupt()
            await self._work.wait()
            if self._close.alive:
                await self._loop.checkpoint.flush()
        finally:
            self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _run(self, turn: Turn, work: Callable[[], Awaitable[Ending]], listener: Listener) -> Result:
        return await self._work.run(partial(self._loop.run, turn, work), listener)

    async def _run_typed(self, invocation: Invocation, listener: Listener, said: str, approved: bool = False) -> Result:
        turn = Turn(said)
        return await self._run(turn, partial(self._loop.run_typed_block, turn, invocation, approved), listener)

    async def _move(self, go: Move) -> "Moved | None":
        await self._work.wait()
        return await self._going_back.move(go)


def _absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()


def _existing_folder(cwd: StrPath | None) -> Path:
    folder = Path.cwd() if cwd is None else _absolute(cwd)
    if not folder.is_dir():
        raise AgentError(f"cwd must be a folder that exists, and {folder} is not.")
    return folder


def _close(closing: ExitStack, pid: int) -> None:
    if os.getpid() == pid:  # a fork of the host must leave the parent's children alone
        closing.close()
