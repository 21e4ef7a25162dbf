"""Takes one action through the gate, runs it, and shows its result once the checkpoint has stored it."""

import asyncio
import secrets
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from generalagent.approval import Action, Gate, gate_answer
from generalagent.bus import resolved
from generalagent.checkpoint import Checkpoint
from generalagent.context import Context
from generalagent.errors import AgentError, NobodyToAskError
from generalagent.events import ActionFinished, ActionProposed, ActionStarted, Output, UsedTool
from generalagent.interpreter.base import Interpreter, name_of
from generalagent.messages import Message, Status
from generalagent.runtime import inline
from generalagent.runtime.capture import Capture, capturing
from generalagent.session import Session
from generalagent.workspace.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    output: str
    status: Status
    stop: bool = False


@dataclass
class Recording:
    """Set `message` to the action's result."""

    message: Message
    finished: ActionFinished | None = None  # held back until the result is stored


class Actions:
    def __init__(
        self,
        workspace: Workspace,
        session: Session,
        context: Context,
        checkpoint: Checkpoint,
        gate: Gate,
        watch_files: bool,
    ) -> None:
        self._workspace = workspace
        self._session = session
        self._context = context
        self._checkpoint = checkpoint
        self._emit = session.bus.emit
        self._watch_files = watch_files
        self.gate = gate
        self.used: list[UsedTool] = []  # in this turn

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
        async with self.recorded(replace(result, action=text), interpreter.changes_files) as recording:
            outcome = await self.run(recording, interpreter, text, None if asks or approved else action, limited=True)
            content = preface + (outcome.output.strip("\n") or "(no output)")
            recording.message = replace(recording.message, content=content, status=outcome.status)
        if outcome.status == "interrupted":
            raise asyncio.CancelledError
        return outcome

    def _not_run(self, result: Message, given: Any, outcome: Outcome) -> Outcome:
        entry = self._workspace.append(replace(result, content=outcome.output, status=outcome.status))
        self._context.add(entry)
        self._emit(ActionFinished(result.name, given, entry.message.content, outcome.status, 0))
        if outcome.status == "failed":
            self.used.append(UsedTool(result.name, given, entry.message.content, "failed"))
        return outcome

    @asynccontextmanager
    async def recorded(
        self, message: Message, changes_files: bool, begins_turn: bool = False
    ) -> AsyncIterator[Recording]:
        """Stores that something is running before it runs, so that a crash is seen, and then its result."""
        entry = await self._checkpoint.begin(message, changes_files and self._watch_files, begins_turn)
        recording = Recording(replace(message, status="interrupted"))
        try:
            yield recording
        finally:
            result = self._workspace.cleaned(recording.message)
            self._context.add(replace(entry, message=result))
            try:
                await self._checkpoint.finish(result)
            finally:
                self._show_result(recording)

    def _show_result(self, recording: Recording) -> None:
        finished = recording.finished
        recording.finished = None
        if finished:
            self._emit(finished)

    async def run(
        self, recording: Recording, interpreter: Interpreter, text: str, unasked: Action | None, limited: bool
    ) -> Outcome:
        """Call `parse`. However that ends, the outcome says so; an interruption too."""
        if recording.finished:  # that of an earlier block in the same message of the user's
            await self._checkpoint.save()
            self._show_result(recording)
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
        recording.finished = ActionFinished(name, given, output, status, time.monotonic() - began)
        self.used.append(UsedTool(name, given, output, status))
        return Outcome(output, status, bool(stop))

    def _confirm(self, action: Action) -> bool:
        try:
            return self.gate.confirm(action)
        except NobodyToAskError:
            return False

    def _output_file(self) -> Path:
        folder = self._session.folder("outputs")
        folder.mkdir(exist_ok=True)
        return folder / f"{secrets.token_hex(4)}.txt"


async def _preview(interpreter: Interpreter, text: str) -> Action:
    preview = await resolved(interpreter.preview(text))
    shown, language = (preview, "text") if isinstance(preview, str) else preview
    return Action(name_of(interpreter), text, shown, language, interpreter.scope(text))


def _explain(error: BaseException) -> str:
    return str(error) if isinstance(error, AgentError) else "".join(traceback.format_exception_only(error)).strip()
