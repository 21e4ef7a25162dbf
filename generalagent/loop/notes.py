"""What the model is to be told with its next request. It waits in the workspace, so no exit or crash loses it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from generalagent.common.text import well_formed
from generalagent.errors import WorkspaceError
from generalagent.events.bus import Bus
from generalagent.events.types import Notice
from generalagent.workspace.log import Note, as_message
from generalagent.workspace.workspace import Workspace


class Notes:
    def __init__(self, workspace: Workspace, bus: Bus) -> None:
        self._workspace = workspace
        self._bus = bus
        self._topic: str | None = None
        self._findings: dict[str, list[Note]] = {}  # by topic
        self._unstored: list[Note] = []  # the disk refused them
        self._shown: set[Note] = set()  # to the user, by this process

    def add(self, text: str, warning: bool, loose: bool = False) -> None:
        """Keep a note that the user has been shown. It is undone with the latest turn, unless it is `loose`."""
        note = Note(well_formed(text), warning)
        self._shown.add(note)
        if self._topic is not None:
            self._findings[self._topic].append(note)
            return
        try:
            self._workspace.log.add_note(note, loose)
        except WorkspaceError:  # the step's own writes will report that
            self._unstored.append(note)

    @contextmanager
    def finding_out(self, topic: str) -> Iterator[None]:
        """Around a look at what is stored, such as loading a state. Its notes replace those of the last such look.

        The next opening would find the same, or find that it no longer holds. So they are not stored yet, and opening
        a workspace writes nothing.
        """
        self._topic = topic
        self._findings[topic] = []
        try:
            yield
        finally:
            self._topic = None

    def store_findings(self, besides: str) -> None:
        """Call this before the stored state can change, after which they might not be found again."""
        for topic in [topic for topic in self._findings if topic != besides]:
            for note in self._findings.pop(topic):
                self.add(note.text, note.warning, loose=True)

    def store_refused(self) -> None:
        with suppress(WorkspaceError):
            while self._unstored:
                self._workspace.log.add_note(self._unstored[0])
                del self._unstored[0]

    def forget_shown(self) -> None:
        self._shown.clear()

    def show_warnings(self) -> None:
        """Show the user the warnings that wait from an earlier process, or from a repair."""
        self._show(self._workspace.log.notes())

    def deliver(self) -> None:
        """Make all that waits a message. Call it just before a request, where it parts no call from its result."""
        workspace = self._workspace
        stored = workspace.log.notes()
        found = [note for notes in self._findings.values() for note in notes]
        notes = [*found, *stored, *self._unstored]
        if not notes:
            return
        self._show(stored)
        message = as_message(notes)
        if workspace.is_delegating and any(note.warning for note in notes):
            message = replace(message, name="warning")  # so that the main conversation gets it too
        with workspace.transaction():
            entry = workspace.append(message)
            workspace.log.clear_notes(told_in=entry)
        self._findings.clear()
        self._unstored.clear()
        self._shown.clear()

    def _show(self, notes: list[Note]) -> None:
        for note in notes:
            if note.warning and note not in self._shown:
                self._shown.add(note)
                self._bus.emit(Notice(note.text, warning=True))
