"""What `file` blocks make of a file, worked out before any of them runs."""

import errno
import os
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from generalagent.common.masking import Secrets
from generalagent.errors import ActionError
from generalagent.interpreter.file import edits
from generalagent.interpreter.file.command import LOOKING, FileCommand
from generalagent.interpreter.file.elision import refuse_elided_file
from generalagent.interpreter.file.masked import unmasked
from generalagent.interpreter.file.textfile import TextFile

_MOST_LINKS = 40


class Forecast:
    """The files as they will be once some commands have run. With none added, it is the disk as it is."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._deleted: set[Path] = set()
        self._changes: defaultdict[Hashable, list[FileCommand]] = defaultdict(list)

    def add(self, command: FileCommand) -> None:
        if command.verb == "delete":
            entry = self.target(command)
            self._deleted.add(entry)
            self._changes.pop(entry, None)
        elif command.verb not in LOOKING:
            self._changes[self._identity(self.target(command))].append(command)

    def target(self, command: FileCommand) -> Path:
        """The path that a command acts on. A delete takes a link itself, and the others follow it."""
        if command.verb == "delete":
            return self._resolved(command.path.parent) / command.path.name
        return self._resolved(command.path)

    def before(self, command: FileCommand) -> TextFile:
        """The file that a command will find. Raises OSError, or ValueError with the cause."""
        entry = self.target(command)
        if entry.is_symlink() and entry not in self._deleted:  # a delete takes it, and not what it leads to
            return TextFile.of(f"a link to {entry.readlink()}\n".encode(errors="replace"))
        path = self._resolved(command.path)
        is_absent = path in self._deleted or not path.exists()
        file = (
            TextFile.absent(command.encoding)
            if is_absent
            else TextFile.read(path, command.encoding, command.earlier_encoding)
        )
        for earlier in self._changes[self._identity(path)]:
            with suppress(ActionError):  # one that fails changes nothing
                _require_file(earlier, file)
                file = TextFile.of(file.encode(new_text(earlier, file, self._secrets)), file.encoding)
        _require_file(command, file)
        return file

    def _identity(self, path: Path) -> Hashable:
        """The same for every name of one file: its hard links, and other cases on a disk that ignores case."""
        if path in self._deleted or not os.path.exists(path):
            return path
        status = path.stat()
        return status.st_dev, status.st_ino

    def _resolved(self, path: Path) -> Path:
        """Follow the links in a path, except those that will have been deleted."""
        reached = Path("/")
        ahead = list(reversed(path.absolute().parts))
        links = 0
        while ahead:
            step = Path(os.path.normpath(reached / ahead.pop()))
            if step in self._deleted or not os.path.islink(step):
                reached = step
                continue
            links += 1
            if links > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            ahead.extend(reversed(step.readlink().parts))
        return reached


def _require_file(command: FileCommand, file: TextFile) -> None:
    if not file.exists and command.verb not in ("write", "append"):
        raise ActionError(f"{os.strerror(errno.ENOENT)}.")


def new_text(command: FileCommand, old: TextFile, secrets: Secrets) -> str:
    """The text that a write, an append or an edit leaves. A mask in it stands for that secret of this file."""
    real = replace(command, body=unmasked(command.body, old.text, secrets))
    try:
        return _applied(real, old)
    except ActionError:
        masked_text = secrets.mask(old.text)
        if masked_text == old.text:
            raise
    # An error quotes lines of the file, or parts of them, so it is made from the file as the model sees it.
    _applied(command, replace(old, text=masked_text))
    raise ActionError("It matches only a part of a mask. Give a mask whole, or leave it out.")


def _applied(command: FileCommand, old: TextFile) -> str:
    body = command.body.replace("\n", old.newline)
    if command.verb == "write":
        refuse_elided_file(old.text, body)
        return body
    if command.verb == "append":
        last_line_is_open = bool(old.text) and not old.text.endswith("\n")
        gap = old.newline if body and last_line_is_open else ""
        return old.text + gap + body
    return _edited(old, edits.parse_groups(command.body))


def _edited(old: TextFile, groups: Sequence[edits.EditGroup]) -> str:
    text = old.text
    for number, group in enumerate(groups, 1):
        try:
            text = edits.apply_group(text, *group.divided(text), old.newline)
        except ActionError as error:
            which = f"Group {number} of {len(groups)}: " if len(groups) > 1 else ""
            raise ActionError(f"{which}{error}") from None
    return text
