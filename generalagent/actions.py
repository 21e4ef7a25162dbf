"""Takes one action through the gate, runs it, and records its start, its result and the files that it changed."""

import asyncio
import secrets
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from generalagent.approval import Action, Gate, gate_answer
from generalagent.bus import resolved
from generalagent.context import Context
from generalagent.errors import AgentError, NobodyToAskError
from generalagent.events import ActionFinished, ActionProposed, ActionStarted, Notice, Output, UsedTool
from generalagent.interpreter.base import Interpreter, name_of
from generalagent.live import LiveState
from generalagent.messages import Message, Status
from generalagent.recovery import revive
from generalagent.runtime import inline
from generalagent.runtime.capture import Capture, capturing
from generalagent.session import Session
from generalagent.workspace.changes import Record
from generalagent.workspace.workspace import HEARTBEAT, Workspace


@dataclass(frozen=True)
class Outcome:
    output: str
    status: Status
    stop: bool = False


@dataclass
class Recording:
    """Set `message` to the action's result."""

    message: Message


class Actions:
    def __init__(
        self, workspace: Workspace, session: Session, context: Context, live: LiveState, gate: Gate, watch_files: bool
    ) -> None:
        self._workspace, self._session, self._context, self._live = workspace, session, context, live
        self._emit = session.bus.emit
        self._watch_files = watch_files
        self._said_huge = False
        self.gate = gate
        self.used: list[UsedTool] = []  # in this turn
        self.changed: list[Record] = []

    async def perform(self, interpreter: Interpreter, text: str, call_id: str = "", approved: bool = False) -> Outcome:
        """Ask if need be, run, and record. Raises NobodyToAskError, or CancelledError once that is recorded."""
        name = name_of(interpreter)
        result = Message("tool" if call_id else "user", "", "result", name=name, action=text, call_id=call_id)
        given, preface = interpreter.input_of(text), ""
        self._session.check_cwd()
        try:
            action = await _preview(interpreter, text)
            asks = not approved and interpreter.asks(text)
        except Exception as error:
            return self._not_run(result, given, Outcome(_explain(error), "failed"))
        action = replace(action, preview=self._session.secrets.mask(action.preview))
        if not approved:
            self._emit(ActionProposed(name, given, action.preview, action.language))
        await self._session.bus.drain()
        if asks:
            decision = await self.gate.decide(action)
            if not decision.approved:
                reason = f" They said: {decision.reason}" if decision.reason else ""
                return self._not_run(
                    result, given, Outcome(f"The user declined, so it did not run.{reason}", "declined")
                )
            if decision.edited is not None:
                text, preface = decision.edited, f"The user edited it first. This is what ran:\n{decision.edited}\n\n"
        await self._live.wait()
        with self.recorded(replace(result, action=text), interpreter.changes_files) as recording:
            outcome = await self.run(interpreter, text, None if asks or approved else action, limited=True)
            content = preface + (outcome.output.strip("\n") or "(no output)")
            recording.message = replace(recording.message, content=content, status=outcome.status)
        if outcome.status == "interrupted":
            raise asyncio.CancelledError
        await self._live.save_soon()
        return outcome

    def _not_run(self, result: Message, given: Any, outcome: Outcome) -> Outcome:
        entry = self._workspace.append(replace(result, content=outcome.output, status=outcome.status))
        self._context.add(entry)
        self._emit(ActionFinished(result.name, given, entry.message.content, outcome.status, 0))
        if outcome.status == "failed":
            self.used.append(UsedTool(result.name, given, entry.message.content, "failed"))
        return outcome

    @contextmanager
    def recorded(self, message: Message, changes_files: bool, begins_turn: bool = False) -> Iterator[Recording]:
        """Stores that something is running before it runs, so that a crash is seen, and then its result."""
        workspace, changes = self._workspace, self._workspace.changes
        revive(workspace, self._session)
        with workspace.database.explaining():
            if watching := changes_files and self._watch_files:
                changes.watch.begin(self._session.cwd)
                self._say_coverage()
        workspace.database.heartbeat()
        entry = workspace.start_action(replace(message, status="running"), begins_turn, watching)
        recording = Recording(replace(message, status="interrupted"))

        heart = asyncio.create_task(self._beat())
        try:
            yield recording
        finally:
            heart.cancel()
            revive(workspace, self._session)
            workspace.database.heartbeat()
            self._context.add(workspace.amend(entry, recording.message))
            self.changed += filter(None, [workspace.collect_changes()])

    async def run(self, interpreter: Interpreter, text: str, unasked: Action | None, limited: bool) -> Outcome:
        """Call `parse`. However that ends, the outcome says so; an interruption too."""
        session, name, given = self._session, name_of(interpreter), interpreter.input_of(text)
        seconds = session.settings.timeout if limited else None
        capture = Capture(session.secrets, lambda text: self._emit(Output(text)), self._output_file)
        self._emit(ActionStarted(name, given))
        began = time.monotonic()
        status: Status = "done"
        stop, limit = False, asyncio.timeout(None)
        answer = gate_answer.set(cache(lambda: unasked is None or self._confirm(unasked)))
        try:
            await session.bus.drain()
            with capturing(capture):
                async with asyncio.timeout(seconds) as limit:
                    inline.deadline.set(limit.when())
                    value = await inline.call(interpreter.parse, text)
            if isinstance(value, tuple) and len(value) == 2:
                value, stop = value
            last = "" if value is None else str(value)
        except asyncio.CancelledError:
            status, last = "interrupted", "Interrupted by the user. It may have done part of its work."
        except (Exception, SystemExit) as error:
            status, last = "failed", _explain(error)
            if isinstance(error, TimeoutError) and limit.expired():
                status, last = "timeout", f"Stopped at the time limit of {seconds:g} s. The rest did not run."
        finally:
            gate_answer.reset(answer)
            inline.deadline.set(None)
        capture.write_line(last)
        output = capture.close()
        self._emit(ActionFinished(name, given, output, status, time.monotonic() - began))
        self.used.append(UsedTool(name, given, output, status))
        return Outcome(output, status, bool(stop))

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT)
            self._workspace.database.heartbeat()

    def _confirm(self, action: Action) -> bool:
        try:
            return self.gate.confirm(action)
        except NobodyToAskError:
            return False

    def _output_file(self) -> Path:
        folder = self._session.folder("outputs")
        folder.mkdir(exist_ok=True)
        return folder / f"{secrets.token_hex(4)}.txt"

    def _say_coverage(self) -> None:
        survey = self._workspace.changes.watch.survey
        if survey.huge and not self._said_huge:
            self._said_huge = True
            self._emit(Notice(survey.coverage()))


async def _preview(interpreter: Interpreter, text: str) -> Action:
    preview = await resolved(interpreter.preview(text))
    shown, language = (preview, "text") if isinstance(preview, str) else preview
    return Action(name_of(interpreter), text, shown, language, interpreter.scope(text))


def _explain(error: BaseException) -> str:
    return str(error) if isinstance(error, AgentError) else "".join(traceback.format_exception_only(error)).strip()
