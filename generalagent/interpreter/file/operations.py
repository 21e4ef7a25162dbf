"""What a `file` block does, and what is shown of it beforehand."""

import os
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from generalagent.common import access
from generalagent.common.credentials import is_in_credential_store
from generalagent.common.fileio import cause
from generalagent.common.ignore import is_ordinary
from generalagent.common.text import counted
from generalagent.errors import ActionError
from generalagent.events import Notice
from generalagent.interpreter.file import edits, finding, reading
from generalagent.interpreter.file.changes import Forecast, new_text
from generalagent.interpreter.file.command import FINDING, LOOKING, FileCommand, verb_of
from generalagent.interpreter.file.places import place_of
from generalagent.interpreter.file.textfile import PartlyWrittenError, TextFile, replace_content
from generalagent.interpreter.outline import ActionKind, FileEdit, Outline
from generalagent.interpreter.session import Session
from generalagent.interpreter.skills.catalogue import Catalogue
from generalagent.interpreter.skills.loaded import as_read

_KINDS: dict[str, ActionKind] = {"read": "read", "search": "search", "list": "search", "delete": "delete"}


class _Previewed(NamedTuple):
    block: str
    data: bytes | None  # the content that the block's diff was made from


class FileOperations:
    """One for each session. Its public methods are those of `FileInterpreter`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._previewed: _Previewed | None = None
        self._encodings: dict[str, str] = {}  # as stated, by a file's real path, so an edit needs no second statement

    def asks(self, string: str, needs_approval: bool) -> bool:
        command = self._command(string)
        if not needs_approval:
            return False
        if command.verb not in LOOKING:
            return True
        path = finding.start_of(command) if command.verb in FINDING else command.path
        return not (is_ordinary(path, self.session.root) or Catalogue.of(self.session).offers(path))

    def scope(self, string: str) -> str:
        return "file read" if self._command(string).verb in LOOKING else ""

    def place(self, string: str) -> str:
        command = self._command(string)
        path = finding.start_of(command) if command.verb in FINDING else command.path
        real = path.parent.resolve() / path.name if command.verb == "delete" else path.resolve()
        return place_of(real, self.session.root)

    def only_looks(self, string: str) -> bool:
        return verb_of(string) in LOOKING

    def preview(self, string: str) -> tuple[str, str]:
        self._previewed = None
        preview, old = self._preview(self._command(string), Forecast(self.session.secrets))
        if old is not None:
            self._previewed = _Previewed(string, old.data)
        return preview

    def preview_after(self, string: str, earlier: Sequence[str]) -> tuple[str, str]:
        preview, _ = self._preview(self._command(string), self._forecast(earlier))
        return preview

    def outline(self, string: str) -> Outline:
        command = self._command(string)
        path = finding.start_of(command) if command.verb in FINDING else command.path
        line = command.first if command.first > 1 else None
        return Outline(_KINDS.get(command.verb, "edit"), f"{command.verb} {command.name}", path, line)

    def file_edit(self, string: str, earlier: Sequence[str]) -> FileEdit | None:
        with suppress(ActionError, OSError, ValueError), self._looking_up():  # the action itself reports a fault
            command = self._command(string)
            forecast = self._forecast(earlier)
            target = forecast.target(command)
            old = forecast.before(command)
            new = None if command.verb == "delete" else new_text(command, old, self.session.secrets)
            warning = self._undo_warning(target, old).lstrip("\n! ")
            return FileEdit(target, old.text if old.exists else None, new, warning)
        return None

    def _forecast(self, earlier: Sequence[str]) -> Forecast:
        forecast = Forecast(self.session.secrets)
        for block in earlier:
            with suppress(ActionError, OSError), self._looking_up():  # one that fails changes nothing
                forecast.add(self._command(block))
        return forecast

    def parse(self, string: str) -> tuple[str, bool] | Awaitable[tuple[str, bool]]:
        command = self._command(string)
        if command.verb in FINDING:
            return self._find(command)
        with _explaining(command), self._looking_up():
            if command.verb == "read":
                return as_read(self._read(command), command.path, self.session), False
            if command.verb == "delete":
                return self._delete(command, string), False
            return self._change(command, string), False

    def _read(self, command: FileCommand) -> str:
        read = reading.read(command, self.session.secrets)
        self._keep_encoding(command)
        return self._reported(command, read)

    def _reported(self, command: FileCommand, read: reading.Reading) -> str:
        subject = "" if command.verb in FINDING else f"{command.name}: "
        for note in read.notes:  # the user sees only the size of the result
            self.session.bus.emit_aside(Notice(self.session.secrets.mask(subject + note), warning=True))
        return _with_notes(read.text, read.notes)

    def _keep_encoding(self, command: FileCommand) -> None:
        if command.encoding:
            self._encodings[os.path.realpath(command.path)] = command.encoding

    async def _find(self, command: FileCommand) -> tuple[str, bool]:
        with _explaining(command):
            return self._reported(command, await finding.find(command, self.session, self._encodings)), False

    def _preview(self, command: FileCommand, forecast: Forecast) -> tuple[tuple[str, str], TextFile | None]:
        """The preview and its language, and the file that it was made from if it is a diff."""
        with _explaining(command):
            target = forecast.target(command)
            label = self._label(target)
            if command.verb == "search":
                return (f"search {label} for {finding.regex_of(command)}", "text"), None
        if command.verb in LOOKING:
            return (f"{command.verb} {label}", "text"), None
        try:
            with _explaining(command), self._looking_up():
                old = forecast.before(command)
                new = None if command.verb == "delete" else new_text(command, old, self.session.secrets)
                if new is not None:
                    old.encode(new)  # a text that cannot be written is refused before anybody is asked
        except ActionError:
            if command.verb != "delete" and is_ordinary(command.path, self.session.root):
                raise
            # The error could quote a file that the model may not read unasked, so it waits for approval.
            return (f"{command.verb} {label}\n{command.body}".rstrip(), "text"), None
        diff = edits.unified_diff(label, old.text if old.exists else None, new)
        return (diff + self._undo_warning(target, old), "diff"), old

    def _command(self, string: str) -> FileCommand:
        command = FileCommand.parse(string, self.session.cwd)
        if self._encodings:
            command = replace(command, earlier_encoding=self._encodings.get(os.path.realpath(command.path)))
        if self.session.sandbox is None:
            return command
        from generalagent.interpreter.file.confined import within_bounds

        return within_bounds(command, self.session.sandbox)

    def _looking_up(self) -> AbstractContextManager[None]:
        if self.session.sandbox is None:
            return nullcontext()
        from generalagent.interpreter.file.confined import looking_up_inside

        return looking_up_inside(self.session.sandbox)

    def _protect(self, path: Path) -> None:
        sandbox = self.session.sandbox
        if not (sandbox and path.is_relative_to(sandbox.temporary)):
            self.session.protect(path)

    def _label(self, path: Path) -> str:
        cwd = self.session.cwd
        return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)

    def _undo_warning(self, target: Path, old: TextFile) -> str:
        if self.session.secrets.found_in(old.text):
            return "\n! It holds one of the agent's keys, so no copy is kept, and this cannot be undone."
        if is_in_credential_store(str(target)):
            return "\n! It is in a credential store, so no copy is kept, and this cannot be undone."
        return ""

    def _delete(self, command: FileCommand, block: str) -> str:
        disk = Forecast(self.session.secrets)
        path = disk.target(command)
        if path.is_dir() and not path.is_symlink():
            raise ValueError("it is a folder")
        if self._previewed and self._previewed.block == block:
            self._require_as_previewed(block, disk.before(command))
        self._protect(path)
        with access.reached(path.parent) as folder:
            (folder / path.name).unlink()
        return f"Deleted {command.name}."

    def _require_as_previewed(self, block: str, file: TextFile) -> None:
        previewed = self._previewed
        self._previewed = None
        if previewed and previewed.block == block and previewed.data != file.data:
            raise ActionError("It changed while the diff was waiting for approval. Read it again.")

    def _change(self, command: FileCommand, block: str) -> str:
        disk = Forecast(self.session.secrets)
        old = disk.before(command)
        self._require_as_previewed(block, old)
        new = new_text(command, old, self.session.secrets)
        target = disk.target(command)
        self._protect(target)
        replace_content(target, old.encode(new))
        verb = "Changed" if old.exists else "Created"
        length = counted(len(edits.lines_of(new)), "line")
        self._keep_encoding(command)
        return _with_notes(f"{verb} {command.name}. It has {length}.", old.notes)


def _with_notes(text: str, notes: Sequence[str]) -> str:
    return "\n".join([text, *(f"[{note}]" for note in notes)])


@contextmanager
def _explaining(command: FileCommand) -> Iterator[None]:
    """Turn a failure into an ActionError that gives its cause and says what became of the file."""
    try:
        yield
    except (OSError, ValueError, ActionError) as error:
        message = f"Cannot {command.verb} {command.name}: {cause(error)}"
        if not isinstance(error, ActionError):
            message += "."
        if isinstance(error, PartlyWrittenError):
            message += "\nThe file may be partly written. Read it again."
        elif command.verb not in LOOKING:
            message += "\nThe file is untouched."
        raise ActionError(message) from error
