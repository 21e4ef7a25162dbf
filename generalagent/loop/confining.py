"""Turns an agent's sandbox on, has the workspace remember it, and guards each action that runs there."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.approval.gate import Action, Gate
from generalagent.common.hosts import Host
from generalagent.errors import NobodyToAskError, SandboxError, WorkspaceError
from generalagent.events.types import Notice, Progress
from generalagent.interpreter.one_python import changed_places, wanted_python
from generalagent.interpreter.session import Session
from generalagent.loop.checkpoint import Checkpoint
from generalagent.loop.live_state import LiveState
from generalagent.runtime.sandbox.allowances import Allowances
from generalagent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from generalagent.runtime.sandbox.sandbox import Sandbox


class Confinement:
    def __init__(
        self,
        workspace: Workspace,
        session: Session,
        gate: Gate,
        live: LiveState,
        checkpoint: Checkpoint,
        watch_files: bool,
        needed: list[Path],
    ) -> None:
        self._workspace = workspace
        self._session = session
        self._gate = gate
        self._live = live
        self._checkpoint = checkpoint
        self._watch_files = watch_files
        self._needed = needed  # folders that the interpreters must see
        self.why_not: SandboxError | None = None
        settings = session.settings
        folders = tuple(os.path.abspath(os.path.expanduser(folder)) for folder in settings.allow_write)
        self._given = Allowances(
            tuple(str(Host.parse(host)) for host in settings.allow_hosts), folders, settings.allow_env
        )

    @property
    def sandbox(self) -> "Sandbox | None":
        return self._session.sandbox

    def begin(self, wanted: bool | None) -> None:
        """As the agent opens. None leaves it to the workspace. If it cannot start, each action is asked about."""
        if wanted is False and self._workspace.choice("sandbox") is not None:
            self._workspace.keep_choice("sandbox", None)
        if self.sandbox is None and (wanted or self._workspace.choice("sandbox") is not None):
            self._gate.distrusts_auto_run = True
            self._turn_on()

    async def enter(self) -> None:
        """Move the saved state into the sandbox, between two actions."""
        await self._checkpoint.wait()
        if self.sandbox is None and self._turn_on():
            self._gate.distrusts_auto_run = True
            self._session.family.end_all()
            self._live.restore(files_changed=True)
            carried = " Saved variables came along; background jobs did not." if self._workspace.log.head else ""
            self._session.tell(f"The sandbox is on.{carried}", warning=False)

    def allow(self, allowances: Allowances) -> None:
        """Put these in the place of the sandbox's allowances, and have the workspace remember them."""
        assert self.sandbox
        self.sandbox.allowances = allowances
        self._workspace.keep_choice("sandbox", allowances.to_dict())

    async def before_action(self) -> None:
        """Call it once undo has begun to watch an action that runs inside."""
        assert self.sandbox
        guarded = self._workspace.changes.guard(self.sandbox.git_folders, self.sandbox.box.pid)
        if guarded is None:  # it changes no files
            self.sandbox.prepare(self.sandbox.wanted)
            return
        covers, news = guarded
        self.sandbox.prepare(covers)
        self._tell_all(news)

    @asynccontextmanager
    async def attending(self) -> AsyncIterator[Callable[[asyncio.Timeout], AbstractContextManager[object]]]:
        """Around any action: the sandbox can ask about hosts. Give its time limit to what this yields."""
        if self.sandbox is None:
            yield nullcontext
            return
        async with self.sandbox.attending(self._session.turn.number) as attendance:
            yield attendance.limited_by

    async def after_action(self, output: str) -> str:
        """What to add to the result of an action that has run inside."""
        from generalagent.runtime.sandbox.denials import advice_on

        assert self.sandbox
        with suppress(OSError, WorkspaceError):  # storing the action's changes tries again, and reports it
            self._tell_all(self._workspace.changes.settle())
        return advice_on(output, self.sandbox)

    def _tell_all(self, news: list[str]) -> None:
        for text in news:
            self._session.tell(text)

    def _turn_on(self) -> bool:
        try:
            self._session.family.sandbox = self._new_sandbox()
        except SandboxError as error:
            self.why_not = error
            self._session.bus.emit(Notice(f"{error} Each action is asked about instead.", warning=True))
            return False
        assert self.sandbox
        self.allow(self.sandbox.allowances)
        self._workspace.admit_confined_state()
        return True

    def _new_sandbox(self) -> "Sandbox":
        from generalagent.runtime.sandbox.sandbox import Sandbox, Setting

        session = self._session
        if not self._watch_files:
            raise SandboxError("it rests on undo, which watch_files=False turns off")
        missing = [folder for folder in self._given.folders if not os.path.isdir(folder)]
        if missing:
            raise SandboxError(f"--allow-write takes a folder that exists, and {missing[0]} is none")
        python = wanted_python(session)
        changed_places(python, session)  # what the user has installed since the last sandbox is thus known as theirs
        setting = Setting(
            project=Path(os.path.realpath(session.root)),
            python=python,
            scratch=session.family.scratch,
            secrets=session.secrets,
            ask_for_host=self._ask_for_host,
            tell=partial(session.tell, warning=False),
            caches=session.folder("caches"),
            endpoints=[value for value in vars(session.settings).values() if isinstance(value, str)],
            hidden=[session.folder(""), *self._settings_files_elsewhere()],
            visible=[session.folder("outputs"), session.folder("figures"), *self._needed],
        )
        remembered = Allowances.from_dict(self._workspace.choice("sandbox") or {})
        return Sandbox(setting, remembered | self._given)

    def _settings_files_elsewhere(self) -> list[Path]:
        """Such as an --env-file, which is our config as much as the usual one is."""
        files = {Path(source) for source in self._session.settings.sources.values() if os.path.isfile(source)}
        return [file for file in files if not file.resolve().is_relative_to(self._session.root)]

    async def _ask_for_host(self, host: str) -> bool:
        from generalagent.runtime.sandbox.network import COMPANIONS

        question = f"Let the sandbox reach {' and '.join([host, *COMPANIONS.get(host, ())])}?"
        self._session.bus.emit(Progress(""))  # a spinner would write over the question
        await self._session.bus.drain()
        try:
            decision = await self._gate.decide(Action("network", host, host, question=question, always_asks=True))
        except NobodyToAskError:
            return False
        if decision.approved and self.sandbox:
            self.allow(self.sandbox.allowances | Allowances(hosts=(host,)))
        return decision.approved
