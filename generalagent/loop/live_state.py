"""The interpreters' live state: taken from them to be saved, and given back from the workspace."""

import asyncio
import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

from generalagent.errors import WorkspaceError
from generalagent.interpreter.base import Interpreter, name_of
from generalagent.interpreter.session import Session
from generalagent.loop.notes import Notes
from generalagent.workspace.states import Packed
from generalagent.workspace.workspace import State, Workspace

_LEAST_TIME_TO_SETTLE = 120  # seconds
_FROM_THE_SANDBOX = (
    "Variables, shell state and a directory that were saved in the sandbox are kept, "
    "but not loaded until they are trusted (--trust)."
)
_UNKNOWN = object()  # an interpreter's state may differ from every stored one


class LiveState:
    def __init__(
        self, workspace: Workspace, session: Session, notes: Notes, interpreters: Sequence[Interpreter]
    ) -> None:
        self._workspace = workspace
        self._session = session
        self._notes = notes
        self._parts: dict[str, Interpreter] = {}
        seen: Counter[str] = Counter()
        for interpreter in interpreters:
            if type(interpreter).save_state is not Interpreter.save_state:
                name = name_of(interpreter)
                seen[name] += 1
                self._parts[name if seen[name] == 1 else f"{name}#{seen[name]}"] = interpreter
        self._initial = {name: self._state_of(name) for name in self._parts}
        # A state that need not be stored: the initial one, or what a failed load left, which must not replace it.
        self._idle: dict[str, Any] = {}
        self._loaded: dict[str, Any] = {}  # the stored state that each one has, so that an undo can skip loading it

    def restore(self, files_changed: bool = False) -> None:
        """Give each interpreter the state at the workspace's head. One that has it already may hold a file open."""
        state = self._workspace.state
        self._session.cwd = self._workspace.root / state.cwd
        with self._notes.finding_out("state from the sandbox"):
            if self._workspace.holds_confined_state:
                self._session.tell(_FROM_THE_SANDBOX)
        with self._notes.finding_out("working directory"):
            self._session.check_cwd()
        for name in self._parts:
            packed = state.parts.get(name)
            if name in self._loaded and packed == self._loaded[name] and not files_changed:
                continue
            with self._notes.finding_out(f"state of {name}"):
                self._load(name, packed)

    def _load(self, name: str, packed: Packed | None) -> None:
        interpreter = self._parts[name]
        self._idle.pop(name, None)
        try:
            if packed is not None:
                interpreter.load_state(self._workspace.parts.unpack(packed))
            else:
                self._idle[name] = self._initial[name]
                if name in self._loaded:
                    interpreter.load_state(copy.deepcopy(self._initial[name]))
        except Exception as error:
            self._idle[name] = self._state_of(name)
            self._session.tell(f"Could not restore the state of {name}: {error!r}. What was saved is kept.")
        self._loaded[name] = packed

    async def capture(self) -> State:
        """The state as it is now. Its blobs are written, but nothing names them until it is stored."""
        workspace = self._workspace
        parts = dict(workspace.state.parts)
        for name in self._parts:
            try:
                packed = await self._capture_one(name)
            except WorkspaceError:
                raise
            except Exception as error:
                self._session.tell(f"The latest state of {name} could not be saved: {error!r}.")
                continue
            if packed is not None:
                parts[name] = packed
        before = workspace.state
        cwd = workspace.changes.name(self._session.cwd)
        has_changed = cwd != before.cwd or parts != before.parts
        confined = self._session.sandbox is not None and (before.confined or has_changed)
        return State(cwd, parts, before.held, confined)

    async def _capture_one(self, name: str) -> Packed | None:
        """None if its state need not be stored."""
        interpreter = self._parts[name]
        was_loaded = self._loaded[name]
        self._loaded[name] = _UNKNOWN  # until the save has worked
        if type(interpreter).settle is not Interpreter.settle:
            async with asyncio.timeout(max(self._session.settings.timeout, _LEAST_TIME_TO_SETTLE)):
                await interpreter.settle()
        value = interpreter.save_state()
        if name in self._idle and value == self._idle[name]:
            self._loaded[name] = was_loaded
            return None
        with self._workspace.database.explaining():
            packed = self._workspace.parts.pack(value)
        self._idle.pop(name, None)
        self._loaded[name] = packed
        return packed

    def _state_of(self, name: str) -> Any:
        try:
            return copy.deepcopy(self._parts[name].save_state())
        except Exception:  # reported by the first real save
            return None
