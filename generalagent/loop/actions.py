"""Takes one action through the gate, runs it, and shows its result once the checkpoint has stored it."""

import asyncio
import time
import traceback
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from generalagent.approval.gate import Action, Decision, Gate, gate_answer
from generalagent.errors import AgentError, NobodyToAskError
from generalagent.events import ActionFinished, ActionStarted, Output, UsedTool
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.session import Session
from generalagent.loop.checkpoint import Checkpoint
from generalagent.loop.confining import Confinement
from generalagent.loop.invocation import Invocation, Outcome
from generalagent.loop.proposals import Proposals
from generalagent.loop.turn import Turn
from generalagent.messages import Message
from generalagent.runtime import inline
from generalagent.runtime.capture import Capture, capturing
from generalagent.workspace.workspace import Workspace


@dataclass
class Recording:
    """An action that is on record as running. Set `message` to its result."""

    message: Message
    finished: ActionFinished | None = None  # held back until the result is stored


@dataclass
class Actions:
    workspace: Workspace
    session: Session
    checkpoint: Checkpoint
    gate: Gate
    confinement: Confinement
    watch_files: bool

    def proposals(self, invocations: Sequence[Invocation]) -> Proposals:
        return Proposals(self.session, self.gate, self.confinement, invocations)

    async def perform(
        self,
        turn: Turn,
        invocation: Invocation,
        proposals: Proposals,
        approved: bool = False,
        before_running: Callable[[], None] | None = None,
    ) -> Outcome:
        """Ask if need be, run, and record. Raises NobodyToAskError, or CancelledError once that is recorded."""
        interpreter = invocation.interpreter
        self.session.check_cwd()
        try:
            action = await proposals.describe(invocation)
            must_ask = not approved and invocation.asks
            seconds = self._time_limit(invocation)
        except Exception as error:
            return self.record_as_not_run(turn, invocation, Outcome(_error_text(error), "failed"))

        if not approved:
            proposals.show(invocation, action)
        await self.session.bus.drain()
        has_say = must_ask or proposals.is_answered(invocation)  # a no holds, even if it would not be asked now
        decision = await proposals.decide(invocation, action) if has_say else Decision(True)
        if not decision.approved:
            return self.record_as_not_run(turn, invocation, _declined(decision))
        if before_running:
            before_running()

        preface = ""
        if decision.edited is not None:
            invocation = replace(invocation, text=decision.edited)
            preface = f"The user edited it first. This is what ran:\n{decision.edited}\n\n"

        def may_run() -> bool:
            return must_ask or approved or self._confirm(action)

        async with self.recorded(invocation.empty_result(), interpreter.changes_files) as recording:
            outcome = await self._run(turn, recording, invocation, may_run, seconds)
            content = preface + (outcome.output.strip("\n") or "(no output)")
            recording.message = replace(
                recording.message,
                content=content,
                status=outcome.status,
                images=outcome.pictures,
                whole_in=outcome.whole_in,
            )
        if outcome.status == "interrupted":
            raise asyncio.CancelledError
        return outcome

    async def run_in_message(self, turn: Turn, recording: Recording, interpreter: Interpreter, text: str) -> Outcome:
        """Run one block of the user's own message, unasked and with no time limit."""
        if recording.finished:  # an earlier block of the same message
            await self.checkpoint.save()
            self._show_result(recording)
        return await self._run(turn, recording, Invocation(interpreter, text), may_run=lambda: True, seconds=None)

    @asynccontextmanager
    async def recorded(
        self, message: Message, changes_files: bool, begins_turn: bool = False
    ) -> AsyncIterator[Recording]:
        """Stores that something is running before it runs, so that a crash is seen, and then stores its result."""
        await self.checkpoint.begin(message, changes_files and self.watch_files, begins_turn)
        recording = Recording(replace(message, status="interrupted"))
        try:
            yield recording
        finally:
            try:
                await self.checkpoint.finish(self.workspace.cleaned(recording.message))
            finally:
                self._show_result(recording)

    def _time_limit(self, invocation: Invocation) -> float:
        settings = self.session.settings
        asked = invocation.interpreter.time_limit(invocation.text)
        return min(asked or settings.timeout, settings.longest_timeout)

    def record_as_not_run(self, turn: Turn, invocation: Invocation, outcome: Outcome) -> Outcome:
        entry = self.workspace.append(replace(invocation.empty_result(), content=outcome.output, status=outcome.status))
        output = entry.message.content  # with no keys in it
        self.session.bus.emit(
            ActionFinished(invocation.name, invocation.input, output, outcome.status, 0, invocation.id)
        )
        if outcome.status == "failed":
            turn.used_tools.append(UsedTool(invocation.name, invocation.input, output, "failed"))
        return outcome

    async def _run(
        self,
        turn: Turn,
        recording: Recording,
        invocation: Invocation,
        may_run: Callable[[], bool],
        seconds: float | None,
    ) -> Outcome:
        """Run it, and show what it prints. `may_run` answers an interpreter that calls `confirm_to_run`."""
        bus = self.session.bus
        name = invocation.name
        given = invocation.input
        self.session.secrets.refresh(self.session.cwd)
        capture = Capture(self.session.secrets, lambda text: bus.emit(Output(text, invocation.id)), self._output_file)
        bus.emit(ActionStarted(name, given, invocation.id, invocation.display))
        began = time.monotonic()
        token = gate_answer.set(cache(may_run))  # cached, so that the user is asked at most once
        try:
            outcome = await self._call_parse(invocation, capture, seconds)
        finally:
            gate_answer.reset(token)
        self.session.secrets.refresh(self.session.cwd)
        capture.write_line(outcome.output)
        output = capture.close()
        advice = await self.confinement.after_action(output) if invocation.is_confined else ""
        if advice:
            bus.emit(Output(f"\n{advice}", invocation.id))
            output = f"{output}\n{advice}"
        elapsed = time.monotonic() - began
        pictures = tuple(capture.pictures)
        recording.finished = ActionFinished(name, given, output, outcome.status, elapsed, invocation.id, pictures)
        turn.used_tools.append(UsedTool(name, given, output, outcome.status))
        return replace(outcome, output=output, has_run=True, whole_in=capture.file_name, pictures=pictures)

    async def _call_parse(self, invocation: Invocation, capture: Capture, seconds: float | None) -> Outcome:
        """However `parse` ends, the outcome says so; an interruption too."""
        limit = asyncio.timeout(None)  # for the `except`, if the real one is never reached
        try:
            await self.session.bus.drain()
            if invocation.is_confined:
                await self.confinement.before_action()
            async with self.confinement.attending() as limited_by, asyncio.timeout(seconds) as limit:
                with capturing(capture), limited_by(limit):
                    inline.time_limit.set(limit)
                    value = await inline.call(invocation.interpreter.parse, invocation.text)
            return _outcome_of(value)
        except asyncio.CancelledError:
            return Outcome("Interrupted by the user. It may have done part of its work.", "interrupted")
        except (Exception, SystemExit) as error:
            if isinstance(error, TimeoutError) and limit.expired():
                return Outcome(self._about_timeout(invocation, seconds or 0), "timeout")
            return Outcome(_error_text(error), "failed")
        finally:
            inline.time_limit.set(None)

    def _about_timeout(self, invocation: Invocation, seconds: float) -> str:
        text = f"Stopped at the time limit of {seconds:g} s. The rest did not run."
        asked = invocation.interpreter.time_limit(invocation.text)
        return f"{text} No block can have longer." if asked and asked > seconds else text

    def _show_result(self, recording: Recording) -> None:
        finished = recording.finished
        recording.finished = None
        if finished:
            self.session.bus.emit(finished)

    def _confirm(self, action: Action) -> bool:
        try:
            return self.gate.confirm(action)
        except NobodyToAskError:
            return False

    def _output_file(self) -> Path:
        folder = self.session.folder("outputs")
        folder.mkdir(exist_ok=True)
        return folder / f"{token_hex(4)}.txt"


def _outcome_of(value: Any) -> Outcome:
    """`parse` returns its result, or that and whether to end the turn."""
    ends_turn = False
    if isinstance(value, tuple) and len(value) == 2:
        value, ends_turn = value
    return Outcome("" if value is None else str(value), "done", bool(ends_turn))


def _declined(decision: Decision) -> Outcome:
    reason = f" They said: {decision.reason}" if decision.reason else ""
    return Outcome(f"The user declined, so it did not run.{reason}", "declined", ends_turn=decision.ends_turn)


def _error_text(error: BaseException) -> str:
    if isinstance(error, AgentError):
        return str(error)
    return "".join(traceback.format_exception_only(error)).strip()
