"""`file read`: the numbered lines of a text or a document, or a picture."""

import textwrap
from collections.abc import Iterable, Iterator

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


def read(command: FileCommand, secrets: Secrets) -> str:
    """Secrets are masked before long lines are cut, since half of one would not be recognised."""
    from generalagent import documents

    if is_named_like_a_picture(command.path):
        return _read_picture(command)
    if documents.needs_reader(command.path):
        document = documents.from_file(command.path, as_written=True)
        text = "".join(_labelled(document.unit, document.pieces))
        return _page(command, secrets.mask(text))
    file = TextFile.read(command.path)
    if is_env_file(command.path):
        secrets.learn(variables_in(file.text))
    page = _page(command, secrets.mask(file.text))
    if not file.encoding.startswith(("utf", "ascii")):
        page += f"\n[It is not UTF-8, and was read as {file.encoding}.]"
    return page


def _read_picture(command: FileCommand) -> str:
    if command.path.stat().st_size > LARGEST:
        raise ValueError(f"it is over {LARGEST // 10**6} MB; scale it down first")
    add_picture(picture_from(access.read_bytes(command.path), command.name))
    return f"The picture {command.name} is attached."


def _labelled(unit: str, pieces: Iterable[tuple[int, str]]) -> Iterator[str]:
    """A document's text, with a line that names each page or slide. A long paragraph is folded, so that none is cut."""
    previous = None
    for number, text in pieces:
        if number != previous and unit not in ("paragraph", "line", "text line"):
            yield f"[{unit} {number}]\n"
        previous = number
        for line in text.splitlines():
            parts = textwrap.wrap(line, _LONGEST_LINE) if len(line) > _LONGEST_LINE else [line]
            yield "\n".join(parts) + "\n"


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
        shown.append(f"[The file has {len(lines)} lines. For more: file read {command.name} {first_unshown}-{last}]")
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
