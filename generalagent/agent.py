"""Agent: the public object, which wires the parts together."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from generalagent import prompts
from generalagent.actions import Actions
from generalagent.approval import Approver, Gate, ask_on_terminal
from generalagent.bus import EventStream, Listener
from generalagent.callbacks import listeners_for
from generalagent.checkpoint import Checkpoint
from generalagent.context import Context
from generalagent.errors import AgentError
from generalagent.events import Event, Result
from generalagent.interpreter import Interpreter, PythonInterpreter, RoleInterpreter
from generalagent.interpreter.base import matching
from generalagent.interpreter.defaults import built_in
from generalagent.interpreter.native import NativeTools
from generalagent.live import LiveState
from generalagent.llm import Model, choose_model
from generalagent.loop import Ending, Loop
from generalagent.messages import Message
from generalagent.notes import Notes
from generalagent.printing import Printer, to_stdout
from generalagent.scanner import Match, split
from generalagent.session import Session
from generalagent.settings import Settings
from generalagent.text import listed
from generalagent.tools import Tools
from generalagent.workspace import restoring
from generalagent.workspace.database import FOLDER
from generalagent.workspace.files.changes import Storage
from generalagent.workspace.moving import Moved, Mover
from generalagent.workspace.workspace import Workspace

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
    ) -> None:
        if isinstance(auto_run, str) or isinstance(trust, str):  # "n" would count as true
            raise TypeError("auto_run and trust take True or False, not a string.")
        self.settings = settings or Settings.load()
        self.tools = Tools(tools or ())
        inputs, outputs = _checked(input_interpreters), _checked(output_interpreters)
        self.interpreters = _with_role([*outputs, *inputs], system_prompt)
        self.session = session = Session(self.settings)
        self._model = choose_model(self.settings, model) if isinstance(model, Model) else model
        self._callbacks = listeners_for(callbacks)
        session.secrets.add(model.keys if isinstance(model, Model) else ())
        directory = None if workspace is None else Path(workspace).expanduser().resolve()
        session.storage = directory / FOLDER if directory else None
        storage = Storage(
            folder=session.folder,
            scratch=lambda: session.family.scratch,
            is_temporary=directory is None,
            undo_bytes=self.settings.undo_mb * 1_000_000,
            cache_bytes=self.settings.cache_mb * 1_000_000,
        )
        self.workspace = Workspace(directory, storage, session.secrets)
        # Nothing below refers back to the Agent, so dropping it runs this at once and frees the lock.
        closing = ExitStack()
        self._close = weakref.finalize(self, _close, closing, os.getpid())
        closing.callback(session.family.close)
        closing.callback(self.workspace.close)
        self._task: asyncio.Task[Any] | None = None
        self._streams: weakref.WeakSet[EventStream] = weakref.WeakSet()
        try:
            for interpreter in self.interpreters:
                interpreter.session = session
            for interpreter in reversed(self.interpreters):
                closing.callback(interpreter.close)
            notes = Notes(self.workspace, session.bus)
            session.keep_note = notes.add
            self._live = LiveState(self.workspace, session, notes, self.interpreters)
            self._checkpoint = Checkpoint(self.workspace, session, self._live, notes)
            closing.callback(self._checkpoint.close)
            self.context = Context(self.workspace, session.bus, self._live.statuses)
            # AUTO_RUN speaks for the terminal's question. It does not overrule a program's own `approve`.
            unasked = self.settings.auto_run and approve is None if auto_run is None else auto_run
            self.gate = Gate(approve or ask_on_terminal, unasked)
            pythons = [each for each in outputs if isinstance(each, PythonInterpreter)]
            self._loop = Loop(
                self.workspace,
                session,
                self.context,
                self._live,
                self._checkpoint,
                notes,
                Actions(self.workspace, session, self.context, self._checkpoint, self.gate, watch_files),
                inputs,
                outputs,
                partial(_system_prompt, self.interpreters, outputs),
                NativeTools(self.tools, {tool.name for each in pythons for tool in each.tools}),
                max_steps,
            )
            if trust:
                self.workspace.trust()
            self._resume()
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
        for side, ours in zip(
            ("input_interpreters", "output_interpreters"), built_in(options["settings"]), strict=True
        ):
            theirs = list(options.get(side) or ())
            options[side] = theirs + [each for each in ours if not any(isinstance(own, type(each)) for own in theirs)]
        return cls(workspace, **options)

    @property
    def model(self) -> Model:
        """Chosen at first use, so that `undo` and `fork` need no key. It can be set between turns."""
        if not isinstance(self._model, Model):
            self._model = choose_model(self.settings, self._model)
        return self._model

    @model.setter
    def model(self, model: Model | str) -> None:
        self._model = choose_model(self.settings, model)
        self.session.secrets.add(self._model.keys)
        self.context.reset()

    async def run(
        self, text: str, output_recall: Callable[[str | None], object] | None = to_stdout, *, attached: str = ""
    ) -> Result:
        """Do one turn. `output_recall` gets its text as it comes, then None. `attached` is data for the model."""
        return await self.listen(text, Printer(output_recall), attached=attached)

    async def listen(self, text: str, listener: Listener, *, attached: str = "") -> Result:
        """Do one turn, giving each event to a sync or async function."""
        return await self._turn(text, lambda: self._loop.answer(self.model, text, attached), listener)

    async def stream(self, text: str, *, attached: str = "") -> AsyncGenerator[Event, None]:
        """Do one turn and yield its events. The turn waits for the reader, and leaving early interrupts it."""
        stream = EventStream(partial(self.listen, text, attached=attached))
        self._streams.add(stream)
        try:
            while event := await stream.next():
                yield event
        finally:
            await stream.close()

    async def run_block(self, block: str, listener: Listener, said: str, approved: bool = False) -> Result:
        """Run a block that the user wrote, with no model call. The conversation keeps `said` and the result."""
        interpreters, rules = matching(self._loop.outputs)
        for piece in split(block, rules):
            if isinstance(piece, Match):
                steps = partial(self._loop.run_typed, said, interpreters[piece.rule], block, approved)
                return await self._turn(said, steps, listener)
        raise AgentError("No interpreter runs that block.")

    def interrupt(self) -> None:
        """Stop the turn that is under way. It ends with `stop_reason == "interrupted"`."""
        if self._task:
            self._task.cancel()

    async def undo(self, keep: Collection[str] = ()) -> Moved | None:
        """Take back the last turn: its messages, its state, its files and git. None if there is no turn.

        `keep` names files or folders to leave as they are, relative to the project's folder.
        """
        if isinstance(keep, str):
            raise TypeError("keep takes a list of names, not a string.")
        return await self._move(lambda mover: mover.undo(keep))

    async def redo(self) -> Moved | None:
        return await self._move(Mover.redo)

    async def return_to(self, turn: int) -> Moved:
        """Go to the end of a turn that was undone. `turn` is its number in `log --all --json`."""
        moved = await self._move(lambda mover: mover.return_to(turn))
        assert moved
        return moved

    def files_in_doubt(self) -> list[str]:
        """What the last turn's slow blocks changed. The user may have saved some of them in an editor meanwhile."""
        return Mover(self.workspace).files_in_doubt()

    async def restore(self, path: StrPath, version: int | None = None) -> restoring.Restored:
        """Bring back a file or folder as an undo last took it away, or as its numbered `version`."""
        await self._idle()
        await self._checkpoint.settle()
        restored = restoring.restore(self.workspace, self.locate(path), version)
        if restored.files:
            self._checkpoint.note(f"The user restored earlier versions of: {listed(restored.files, 100)}")
        return restored

    def versions(self, path: StrPath) -> list[restoring.Version]:
        """The stored versions of a file or folder. `restore` numbers them from 1."""
        return restoring.versions_of(self.workspace, self.locate(path))

    def locate(self, path: StrPath, folder: Path | None = None) -> Path:
        """The file that a name given to `restore` means: in the working directory, or as undo names it."""
        return restoring.locate(self.workspace, os.path.expanduser(path), folder or self.session.cwd)

    def taken_away(self) -> list[str]:
        """The files of which an undo or a restore has taken a version away, latest first."""
        return restoring.taken_away(self.workspace)

    async def fork(self, directory: StrPath) -> Path:
        """Make an independent workspace with the same conversation and live state."""
        target = Path(directory).expanduser().resolve()
        await self._idle()
        await self._checkpoint.settle()
        self.workspace.fork(target)
        return target

    async def compact(self, listener: Listener) -> bool:
        """Summarise all but the last turn now. False if there is nothing to summarise."""
        self.context.load(self.model)

        async def summarise() -> bool:
            with suppress(asyncio.CancelledError):
                return await self.context.compact(self.model)
            return False

        return bool(await self._exclusively(summarise, listener))

    def trust(self) -> None:
        """Load the saved state of someone else's workspace. Doing so can run their code."""
        self.workspace.trust()
        self.session.bus.take_early()
        self._resume()

    def statuses(self) -> list[str]:
        """What is live here, a line for each interpreter that has something."""
        return self._live.statuses()

    def close(self) -> None:
        """End the child processes and release the workspace."""
        self._close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Stop the turn that is under way, if there is one, let its state be saved, and close."""
        try:
            self.interrupt()
            await self._idle()
            if self._close.alive:
                await self._checkpoint.flush()
        finally:
            self.close()

    def _resume(self) -> None:
        workspace = self.workspace
        self.session.protect = lambda path: workspace.changes.protect(path)
        self.session.history = self.workspace.log.messages
        self._checkpoint.recover()

    async def _turn(self, text: str, steps: Callable[[], Awaitable[Ending]], listener: Listener) -> Result:
        result: Result = await self._exclusively(lambda: self._loop.turn(text, steps), listener)
        return result

    async def _exclusively(self, work: Callable[[], Any], listener: Listener) -> Any:
        await self._idle()
        caller = asyncio.current_task()
        assert caller
        cancellations = caller.cancelling()
        with self.session.bus.listening([listener, *self._callbacks]):
            self._task = asyncio.create_task(work())
            try:
                result = await self._task
            finally:
                self._task = None
        if caller.cancelling() > cancellations:  # the turn absorbed it in order to end cleanly
            raise asyncio.CancelledError
        return result

    async def _idle(self) -> None:
        for stream in list(self._streams):
            if stream.reader is asyncio.current_task():  # its turn waits for this very task, which has moved on
                await stream.close()
        while self._task:
            await asyncio.wait([self._task])
            await asyncio.sleep(0)

    async def _move(self, go: Callable[[Mover], Moved | None]) -> Moved | None:
        await self._idle()
        moved = await self._checkpoint.move(go)
        if moved:
            self.context.reset()
        return moved


def _checked(interpreters: Iterable[Interpreter] | None) -> list[Interpreter]:
    found = list(interpreters or ())
    for interpreter in found:
        if not isinstance(interpreter, Interpreter):
            raise TypeError(f"Interpreters must be instances of Interpreter, and {interpreter!r} is not.")
    return found


def _with_role(interpreters: list[Interpreter], system_prompt: str | None) -> list[Interpreter]:
    """Each interpreter once, with a Role first."""
    unique = list({id(interpreter): interpreter for interpreter in interpreters}.values())
    roles: list[Interpreter] = [each for each in unique if isinstance(each, RoleInterpreter)]
    if system_prompt is not None or not roles:
        roles = [RoleInterpreter(system_prompt)]
    return roles + [each for each in unique if not isinstance(each, RoleInterpreter)]


def _system_prompt(interpreters: list[Interpreter], outputs: list[Interpreter], messages: Sequence[Message]) -> str:
    role, *others = interpreters
    parts = [role.prompt(messages)]
    if not getattr(role, "whole", False):
        parts += [prompts.constant("blocks")] if any(each.match_template for each in outputs) else []
        parts += [each.prompt(messages) for each in others]
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


def _close(closing: ExitStack, pid: int) -> None:
    if os.getpid() == pid:  # a fork of the host must leave the parent's children alone
        closing.close()
