"""How an agent is put together, and closed."""

import math
import os
import weakref
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from generalagent.agent.given_history import history_from
from generalagent.approval import Approver, Gate
from generalagent.approval.tty import TerminalApprover
from generalagent.common.blocking import wait_for
from generalagent.common.notebook import is_in_notebook
from generalagent.errors import AgentError
from generalagent.events.callbacks import listeners_for
from generalagent.interpreter import Interpreter, defaults
from generalagent.interpreter.native import NativeTools
from generalagent.interpreter.one_python import trust_python
from generalagent.llm import Model
from generalagent.llm.choice import ModelChoice
from generalagent.loop.assembly import assemble
from generalagent.loop.one_at_a_time import OneAtATime
from generalagent.loop.recovery import report_lost_jobs
from generalagent.messages import Message
from generalagent.settings import Settings
from generalagent.tools import Tools
from generalagent.workspace.history import History

if TYPE_CHECKING:
    from generalagent.loop.loop import Loop
    from generalagent.loop.machinery import Machinery

StrPath = str | os.PathLike[str]
_open: "weakref.WeakValueDictionary[Path, Core]" = weakref.WeakValueDictionary()  # by workspace


class Core:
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
        max_cost: float | None = None,
        trust: bool = False,
        settings: Settings | None = None,
        watch_files: bool = True,
        cwd: StrPath | None = None,
        sandbox: bool | None = None,
        messages: Iterable[Message | Mapping[str, Any]] = (),
    ) -> None:
        if any(isinstance(switch, str) for switch in (auto_run, trust, sandbox)):  # "n" would count as true
            raise TypeError("auto_run, trust and sandbox take True or False, not a string.")
        history = history_from(messages)
        listeners = listeners_for(callbacks)
        directory = None if workspace is None else absolute(workspace)
        _take_over_in_notebook(directory)
        self.settings = settings or Settings.load()
        self.max_cost = _checked_limit(self.settings.max_cost if max_cost is None else max_cost)
        self.tools = Tools(tools or ())
        if auto_run is None:  # AUTO_RUN speaks for the terminal's question, and does not overrule `approve`
            auto_run = self.settings.auto_run and approve is None
        self._gate = Gate(approve or TerminalApprover(), auto_run)
        self._lineup = defaults.lineup_of(input_interpreters or (), output_interpreters or (), system_prompt)
        self._models = ModelChoice(self.settings, model)
        self._queued: list[Message] = []  # from the user, for the next step
        self._built: Machinery | None = None
        # Nothing that is closed refers back to the Agent, so dropping it closes them at once and frees the lock.
        closing = ExitStack()
        self._close = weakref.finalize(self, _close, closing, os.getpid())
        try:
            self._parts = assemble(
                closing,
                directory=directory,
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
            self._checkpoint = self._parts.checkpoint
            self._confinement = self._parts.confinement
            self.workspace = self._parts.workspace
            self.session = self._parts.session
            self.history = History(self.workspace)
            self._work = OneAtATime(self.session.bus, listeners)
            if trust:
                self.workspace.trust()
            self._wants_sandbox = self.settings.sandbox if sandbox is None else sandbox
            self._confinement.begin(self._wants_sandbox)
            if trust:
                trust_python(self.session)
                defaults.skills_of(self._lineup).accept()
            self._checkpoint.recover()
            report_lost_jobs(self.workspace, self.session)
            self.workspace.begin_with(history)
            if directory:
                _open[directory] = self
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

    @property
    def _machinery(self) -> "Machinery":
        """Loaded and built at first use, so that an agent opens quickly."""
        if self._built is None:
            from generalagent.loop.machinery import Machinery

            self._built = Machinery(self._parts, self._queued)
        return self._built

    @property
    def _loop(self) -> "Loop":
        return self._machinery.loop

    @property
    def model(self) -> Model:
        """Chosen at first use, so that `undo` and `fork` need no key. It can be set between turns."""
        return self._models.model

    @model.setter
    def model(self, model: Model | str) -> None:
        self._models.choose(model)
        self._loop.window.reset()

    def interrupt(self) -> None:
        """Stop the turn that is under way. It ends with `stop_reason == "interrupted"`."""
        self._work.interrupt()

    def close(self) -> None:
        """End the child processes and release the workspace."""
        self._close()

    async def aclose(self) -> None:
        """Stop the turn that is under way, if there is one, let its state be saved, and close."""
        try:
            await self._work.stop()
            async with self._work.holding():
                if self._close.alive:
                    await self._checkpoint.flush()
        finally:
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        wait_for(self.aclose(), self.interrupt)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()


def _checked_limit(dollars: float | None) -> float | None:
    if dollars is None:
        return None
    if isinstance(dollars, bool | str) or not 0 < float(dollars) < math.inf:
        raise ValueError(f"max_cost must be a number of dollars above 0, not {dollars!r}.")
    return float(dollars)


def _take_over_in_notebook(directory: Path | None) -> None:
    """When a cell runs again, its variable still holds the agent that it made before."""
    earlier = _open.get(directory) if directory else None
    if earlier and is_in_notebook() and not earlier._work.is_busy:
        wait_for(earlier.aclose(), earlier.interrupt)


def _existing_folder(cwd: StrPath | None) -> Path:
    folder = Path.cwd() if cwd is None else absolute(cwd)
    if not folder.is_dir():
        raise AgentError(f"cwd must be a folder that exists, and {folder} is not.")
    return folder


def _close(closing: ExitStack, pid: int) -> None:
    if os.getpid() == pid:  # a fork of the host must leave the parent's children alone
        closing.close()
