"""File: read, write, append, edit and delete."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for
from generalagent.common.credentials import is_in_credential_store
from generalagent.common.fileio import cause
from generalagent.common.ignore import is_ordinary
from generalagent.common.masking import MASK
from generalagent.common.text import counted
from generalagent.errors import ActionError
from generalagent.events import Display
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.file import edits
from generalagent.interpreter.file.command import FileCommand
from generalagent.interpreter.file.textfile import PartlyWrittenError, TextFile, replace_content
from generalagent.messages import Message

_MOST_LINES = 500
_MOST_CHARACTERS = 14_000
_LONGEST_LINE = 2_000
_NUMBER_WIDTH = 8  # what a line's number is reckoned to add to it


class _Previewed(NamedTuple):
    block: str
    data: bytes | None  # the content that the block's diff was made from


class FileInterpreter(Interpreter):
    name = "file"
    works_in_folder = True
    match_template = template_for(r"file(?:[ \t][^\n]*)?")
    held_tags = ("file",)
    _previewed: _Previewed | None = None

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("file")

    def asks(self, string: str) -> bool:
        command = self._command(string)
        if not self.needs_approval:
            return False
        is_harmless = command.verb == "read" and is_ordinary(command.path, self.session.root)
        return not is_harmless

    def scope(self, string: str) -> str:
        return "file read" if self._command(string).verb == "read" else ""

    def result_display(self, string: str) -> Display:
        words = Block.parse(string).info.lower().split()
        is_read = len(words) > 1 and words[1] == "read"
        return "size" if is_read else "whole"

    def preview(self, string: str) -> tuple[str, str]:
        command = self._command(string)
        self._previewed = None
        target = command.path if command.verb == "delete" else command.path.resolve()
        label = self._label(target)
        if command.verb == "read":
            return f"read {label}", "text"
        try:
            with _explaining(command):
                old = _existing(command)
                new = None if command.verb == "delete" else _new_text(command, old)
                if new is not None:
                    old.encode(new)  # a text that cannot be written is refused before anybody is asked
        except ActionError:
            if command.verb != "delete" and is_ordinary(command.path, self.session.root):
                raise
            # The error could quote a file that the model may not read unasked, so it waits for approval.
            return f"{command.verb} {label}\n{command.body}".rstrip(), "text"
        self._previewed = _Previewed(string, old.data)
        diff = edits.unified_diff(label, old.text if old.exists else None, new)
        return diff + self._undo_warning(target, old), "diff"

    def parse(self, string: str) -> tuple[str, bool]:
        command = self._command(string)
        with _explaining(command):
            if command.verb == "read":
                return _read(command), False
            if command.verb == "delete":
                return self._delete(command), False
            return self._change(command, string), False

    def _command(self, string: str) -> FileCommand:
        return FileCommand.parse(string, self.session.cwd)

    def _label(self, path: Path) -> str:
        cwd = self.session.cwd
        return str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)

    def _undo_warning(self, target: Path, old: TextFile) -> str:
        if self.session.secrets.found_in(old.text):
            return "\n! It holds one of the agent's keys, so no copy is kept, and this cannot be undone."
        if is_in_credential_store(str(target)):
            return "\n! It is in a credential store, so no copy is kept, and this cannot be undone."
        return ""

    def _delete(self, command: FileCommand) -> str:
        path = command.path
        if path.is_dir() and not path.is_symlink():
            raise ValueError("it is a folder")
        self.session.protect(path.parent.resolve() / path.name)
        path.unlink()
        return f"Deleted {command.name}."

    def _change(self, command: FileCommand, block: str) -> str:
        old = _existing(command)
        previewed = self._previewed
        if previewed and previewed.block == block and previewed.data != old.data:
            raise ActionError("It changed while the diff was waiting for approval. Read it again.")
        new = _new_text(command, old)
        target = command.path.resolve()
        self.session.protect(target)
        replace_content(target, old.encode(new))
        verb = "Changed" if old.exists else "Created"
        length = counted(len(edits.lines_of(new)), "line")
        return f"{verb} {command.name}. It has {length}."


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
        elif command.verb != "read":
            message += "\nThe file is untouched."
        raise ActionError(message) from error


def _existing(command: FileCommand) -> TextFile:
    creates = command.verb in ("write", "append") and not command.path.exists()
    return TextFile() if creates else TextFile.read(command.path)


def _new_text(command: FileCommand, old: TextFile) -> str:
    body = command.body.replace("\n", old.newline)
    if MASK in body and MASK not in old.text:
        raise ActionError(f"{MASK} stands for a key that you cannot see. Use `file edit` on other lines only.")
    if command.verb == "write":
        edits.refuse_placeholder(old.text, body)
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
            text = edits.apply_group(text, group.search, group.replacement, old.newline)
        except ActionError as error:
            which = f"Group {number} of {len(groups)}: " if len(groups) > 1 else ""
            raise ActionError(f"{which}{error}") from None
    return text


def _read(command: FileCommand) -> str:
    file = TextFile.read(command.path)
    lines = edits.lines_of(file.text)
    if not lines:
        return "(the file is empty)"
    last = len(lines) if command.last is None else min(command.last, len(lines))
    if not 1 <= command.first <= last:
        raise ValueError(f"the range must lie within lines 1-{len(lines)}")
    shown = _numbered(lines, command.first, last)
    first_unshown = command.first + len(shown)
    if first_unshown <= last:
        shown.append(f"[The file has {len(lines)} lines. For more: file read {command.name} {first_unshown}-{last}]")
    if not file.encoding.startswith(("utf", "ascii")):
        shown.append(f"[It is not UTF-8, and was read as {file.encoding}.]")
    return "\n".join(shown)


def _numbered(lines: list[str], first: int, last: int) -> list[str]:
    """As many lines of a range as fit in one result, each after its number."""
    shown: list[str] = []
    size = 0
    for number in range(first, last + 1):
        line = lines[number - 1].rstrip("\r\n")
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]}[... {len(line) - _LONGEST_LINE:,} more characters]"
        size += len(line) + _NUMBER_WIDTH
        if size > _MOST_CHARACTERS or len(shown) == _MOST_LINES:
            break
        shown.append(f"{number}\t{line}")
    return shown
