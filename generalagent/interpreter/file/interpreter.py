"""File: read, write, append, edit and delete."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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
from generalagent.interpreter.file.textfile import PartlyWrittenError, TextFile, replace_content
from generalagent.messages import Message

_COMMAND = re.compile(r"file\s+(read|write|append|edit|delete)\s+(.+)", re.IGNORECASE)
_RANGE = re.compile(r"(.+?)\s+\[?(\d{1,12})(?:-(\d{0,12}))?\]?")
_MOST_LINES = 500
_MOST_CHARACTERS = 14_000
_LONGEST_LINE = 2_000


@dataclass(frozen=True)
class Command:
    verb: str
    name: str  # as the model wrote it
    path: Path
    body: str
    first: int = 1
    last: int | None = None


class FileInterpreter(Interpreter):
    name = "file"
    match_template = template_for(r"file(?:[ \t][^\n]*)?")
    held_tags = ("file",)
    _previewed: tuple[str, bytes | None] | None = None  # a block, and the content that its diff was made from

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.constant("file")

    def asks(self, string: str) -> bool:
        command = self._command(string)
        return self.needs_approval and not (command.verb == "read" and is_ordinary(command.path, self.session.root))

    def scope(self, string: str) -> str:
        return "file read" if self._command(string).verb == "read" else ""

    def display(self, string: str) -> Display:
        return "size" if Block.parse(string).info.lower().split()[1:2] == ["read"] else "whole"

    def preview(self, string: str) -> tuple[str, str]:
        command, self._previewed = self._command(string), None
        target = command.path if command.verb == "delete" else command.path.resolve()
        label = str(target.relative_to(self.session.cwd) if target.is_relative_to(self.session.cwd) else target)
        if command.verb == "read":
            return f"read {label}", "text"
        try:
            with _explaining(command):
                old = self._existing(command)
                new = None if command.verb == "delete" else _new_text(command, old)
                if new is not None:
                    old.encode(new)
        except ActionError:
            if command.verb != "delete" and is_ordinary(command.path, self.session.root):
                raise
            # The error could quote a file that the model may not read unasked, so it waits for approval.
            return f"{command.verb} {label}\n{command.body}".rstrip(), "text"
        self._previewed = (string, old.data)
        diff = edits.unified_diff(label, None if old.data is None else old.text, new)
        if self.session.secrets.found_in(old.text):
            diff += "\n! It holds one of the agent's keys, so no copy is kept, and this cannot be undone."
        elif is_in_credential_store(str(target)):
            diff += "\n! It is in a credential store, so no copy is kept, and this cannot be undone."
        return diff, "diff"

    def parse(self, string: str) -> tuple[str, bool]:
        command = self._command(string)
        with _explaining(command):
            if command.verb == "read":
                return _numbered(command, TextFile.read(command.path)), False
            if command.verb == "delete":
                if command.path.is_dir() and not command.path.is_symlink():
                    raise ValueError("it is a folder")
                self.session.protect(command.path.parent.resolve() / command.path.name)
                command.path.unlink()
                return f"Deleted {command.name}.", False
            old = self._existing(command)
            if self._previewed and self._previewed[0] == string and self._previewed[1] != old.data:
                raise ActionError("It changed while the diff was waiting for approval. Read it again.")
            new = _new_text(command, old)
            self.session.protect(target := command.path.resolve())
            replace_content(target, old.encode(new))
        verb = "Created" if old.data is None else "Changed"
        return f"{verb} {command.name}. It has {counted(len(edits.lines_of(new)), 'line')}.", False

    def _command(self, string: str) -> Command:
        block = Block.parse(string)
        found = _COMMAND.fullmatch(block.info)
        if not found or "\0" in block.info:
            raise ActionError("After the fence, write: file read|write|append|edit|delete PATH")
        verb, name, first, last = found[1].lower(), found[2], 1, None
        if verb == "read" and (span := _RANGE.fullmatch(name)) and not os.path.lexists(self._locate(name)):
            name, first = span[1], int(span[2])
            last = first if span[3] is None else int(span[3]) if span[3] else None
        return Command(verb, name, self._locate(name), block.body, first, last)

    def _locate(self, name: str) -> Path:
        unquoted = name[1:-1] if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'" else name
        return self.session.cwd / os.path.expanduser(unquoted)

    def _existing(self, command: Command) -> TextFile:
        creates = command.verb in ("write", "append") and not command.path.exists()
        return TextFile() if creates else TextFile.read(command.path)


@contextmanager
def _explaining(command: Command) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ActionError) as error:
        outcome = "" if command.verb == "read" else "\nThe file is untouched."
        if isinstance(error, PartlyWrittenError):
            outcome = "\nThe file may be partly written. Read it again."
        stop = "" if isinstance(error, ActionError) else "."
        raise ActionError(f"Cannot {command.verb} {command.name}: {cause(error)}{stop}{outcome}") from error


def _new_text(command: Command, old: TextFile) -> str:
    body = command.body.replace("\n", old.newline)
    if MASK in body and MASK not in old.text:
        raise ActionError(f"{MASK} stands for a key that you cannot see. Use `file edit` on other lines only.")
    if command.verb == "write":
        edits.refuse_placeholder(old.text, body)
        return body
    if command.verb == "append":
        return old.text + (old.newline if body and old.text and not old.text.endswith("\n") else "") + body
    text, groups = old.text, edits.parse_groups(command.body)
    for number, (search, replacement) in enumerate(groups, 1):
        try:
            text = edits.apply_group(text, search, replacement, old.newline)
        except ActionError as error:
            raise ActionError(f"Group {number} of {len(groups)}: {error}" if len(groups) > 1 else str(error)) from None
    return text


def _numbered(command: Command, file: TextFile) -> str:
    lines = edits.lines_of(file.text)
    if not lines:
        return "(the file is empty)"
    if not 1 <= command.first <= min(len(lines), command.last or len(lines)) or command.last == 0:
        raise ValueError(f"the range must lie within lines 1-{len(lines)}")
    last = min(command.last or len(lines), len(lines))
    shown: list[str] = []
    size, number = 0, command.first
    while number <= last and len(shown) < _MOST_LINES:
        line = lines[number - 1].rstrip("\r\n")
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]}[... {len(line) - _LONGEST_LINE:,} more characters]"
        if (size := size + len(line) + 8) > _MOST_CHARACTERS:
            break
        shown.append(f"{number}\t{line}")
        number += 1
    if number <= last:
        shown.append(f"[The file has {len(lines)} lines. For more: file read {command.name} {number}-{last}]")
    if not file.encoding.startswith(("utf", "ascii")):
        shown.append(f"[It is not UTF-8, and was read as {file.encoding}.]")
    return "\n".join(shown)
