"""`file read`: the numbered lines of a text or a document, or a picture."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from generalagent.common import access
from generalagent.common.masking import Secrets
from generalagent.common.masking.env_files import is_env_file, variables_in
from generalagent.common.pictures import is_named_like_a_picture, picture_from
from generalagent.interpreter.file.command import FileCommand
from generalagent.interpreter.file.edits import lines_of
from generalagent.interpreter.file.textfile import LARGEST, TextFile
from generalagent.runtime.capture import add_picture
from generalagent.runtime.screen import spelled_out

_MOST_LINES = 500
_MOST_CHARACTERS = 14_000
_LONGEST_LINE = 2_000
_NUMBER_WIDTH = 8  # what a line's number is reckoned to add to it


class Reading(NamedTuple):
    text: str
    notes: Sequence[str] = ()  # for the user as well as the model


def read(command: FileCommand, secrets: Secrets) -> Reading:
    """Secrets are masked before long lines are cut, since half of one would not be recognised."""
    from generalagent import documents

    if is_named_like_a_picture(command.path):
        return Reading(_read_picture(command))
    if documents.needs_reader(command.path) and not command.raw:
        document = documents.from_file(command.path, encoding=command.encoding)
        text = "\n".join(piece.removesuffix("\n") for piece in document.labelled())
        page = _page(command, _folded(secrets.mask(text)))
        if document.unit == "cell":
            page += f"\n[`file edit` acts on its JSON. To see that: file read {command.name} raw]"
        return Reading(page, document.notes)
    file = TextFile.read(command.path, command.encoding, command.earlier_encoding)
    if is_env_file(command.path):
        secrets.learn(variables_in(file.text))
    return Reading(_page(command, secrets.mask(file.text)), file.notes)


def _read_picture(command: FileCommand) -> str:
    if command.path.stat().st_size > LARGEST:
        raise ValueError(f"it is over {LARGEST // 10**6} MB; scale it down first")
    add_picture(picture_from(access.read_bytes(command.path), command.name))
    return f"The picture {command.name} is attached."


def _folded(text: str) -> str:
    """A document's long paragraph is folded, so that none is cut."""
    lines = text.splitlines()
    folded = (textwrap.fill(line, _LONGEST_LINE) if len(line) > _LONGEST_LINE else line for line in lines)
    return "\n".join(folded)


def _page(command: FileCommand, text: str) -> str:
    lines = lines_of(text)
    if not lines:
        return "(the file is empty)"
    last = len(lines) if command.last is None else min(command.last, len(lines))
    if not 1 <= command.first <= last:
        raise ValueError(f"the range must lie within lines 1-{len(lines)}")
    shown = _numbered(lines, command.first, last)
    first_unshown = command.first + len(shown)
    if first_unshown <= last:
        name = f"{command.name} raw" if command.raw else command.name
        shown.append(f"[The file has {len(lines)} lines. For more: file read {name} {first_unshown}-{last}]")
    return "\n".join(shown)


def _numbered(lines: list[str], first: int, last: int) -> list[str]:
    """As many lines of a range as fit in one result, each after its number."""
    shown: list[str] = []
    size = 0
    for number in range(first, last + 1):
        line = spelled_out(lines[number - 1].rstrip("\r\n"))
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]}[... {len(line) - _LONGEST_LINE:,} more characters]"
        size += len(line) + _NUMBER_WIDTH
        if size > _MOST_CHARACTERS or len(shown) == _MOST_LINES:
            break
        shown.append(f"{number}\t{line}")
    return shown
