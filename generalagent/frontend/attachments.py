"""Attaches the files that a message mentions as `@path`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from generalagent.blocks.fences import Block
from generalagent.common import access, pictures
from generalagent.common.fileio import cause
from generalagent.errors import AgentError
from generalagent.messages import Image

if TYPE_CHECKING:
    from generalagent.documents import Document

LONGEST = 1_000_000  # characters
_MOST_LISTED = 1000
_MOST_PICTURES = 20


@dataclass(frozen=True)
class Attached:
    text: str
    pictures: tuple[Image, ...]


def attached_to(text: str, piped: str, cwd: Path, say: Callable[[str], None]) -> Attached:
    """Return all the data that goes with a message: the piped input, and then each mentioned file."""
    return joined(attachments(text, cwd, say), piped)


def joined(files: Mapping[str, str | Image], piped: str = "") -> Attached:
    parts = [piped] if piped else []
    images: list[Image] = []
    for name, content in files.items():
        if isinstance(content, Image):
            if len(images) == _MOST_PICTURES:
                raise _too_many_pictures(name)
            images.append(content)
            parts.append(f"[attached: {name}, as picture {len(images)}]")
        else:
            parts.append(content)
    return Attached("\n\n".join(parts), tuple(images))


def attachments(text: str, cwd: Path, say: Callable[[str], None]) -> dict[str, str | Image]:
    """Return each mentioned file by name, as data for the model. A mention that names no file is only a word."""
    found: dict[str, str | Image] = {}
    if "@" not in text:
        return found
    from generalagent.frontend.mentions import mentioned

    for name in dict.fromkeys(mentioned(text, lambda name: _exists(name, cwd))):
        if _exists(name, cwd):
            notes: list[str] = []
            found[name] = from_file(name, cwd / os.path.expanduser(name), _stated_encoding(name, text), notes)
            if sum(isinstance(content, Image) for content in found.values()) > _MOST_PICTURES:
                raise _too_many_pictures(name)
            say(" ".join([f"Attached {name}.", *notes]))
        else:
            say(f"There is no file {name}, so it is not attached.")
    return found


def _too_many_pictures(name: str) -> AgentError:
    return AgentError(f"Cannot attach {name}: a message can have {_MOST_PICTURES} pictures.")


def _exists(name: str, cwd: Path) -> bool:
    return bool(name) and os.path.exists(cwd / os.path.expanduser(name))


def _stated_encoding(name: str, text: str) -> str | None:
    """As in `@prices.csv encoding=gbk`."""
    stated = re.search(rf'@"?{re.escape(name)}"? +encoding=([\w-]+)', text.replace("\\ ", " "), re.ASCII)
    return stated[1] if stated else None


def from_file(name: str, path: Path, encoding: str | None, notes: list[str]) -> str | Image:
    """What could not be read, or was guessed, goes into `notes`."""
    try:
        if pictures.is_named_like_a_picture(path) and not path.is_dir():
            with access.open_stream(path) as file:
                return pictures.picture_from(file.read(pictures.LARGEST_FILE + 1), name)
        text = _listing(path) if path.is_dir() else _text_of(path, encoding, notes)
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot attach {name}: {cause(error)}.") from error
    return from_text(name, text, notes)


def from_bytes(name: str, data: bytes, suffix: str, notes: list[str]) -> str | Image:
    """`from_file`, for a file that is in memory."""
    from generalagent import documents

    example = Path(f"file{suffix}")
    if pictures.is_named_like_a_picture(example):
        return pictures.picture_from(data, name)
    try:
        document = documents.from_bytes(data, suffix.lower() if documents.needs_reader(example) else "")
        return from_text(name, _lines_of(document, notes), notes)
    except ValueError as error:
        raise AgentError(f"Cannot attach {name}: {cause(error)}.") from error


def from_text(name: str, text: str, notes: Sequence[str] = ()) -> str:
    if len(text) > LONGEST:
        raise AgentError(f"Cannot attach {name}: it has over {LONGEST:,} characters. Index it with /read.")
    return "\n".join([f"[attached: {name}]", *(f"[{note}]" for note in notes), str(Block("text", text))])


def _listing(folder: Path) -> str:
    names = [f"{entry.name}/" if entry.is_dir() else entry.name for entry in folder.iterdir()]
    return "\n".join(sorted(names)[:_MOST_LISTED])


def _text_of(path: Path, encoding: str | None, notes: list[str]) -> str:
    from generalagent import documents

    return _lines_of(documents.from_file(path, as_written=True, encoding=encoding), notes)


def _lines_of(document: "Document", notes: list[str]) -> str:
    lines = []
    size = 0
    for line in document.labelled():
        lines.append(line)
        size += len(line) + 1
        if size > LONGEST:
            raise ValueError(f"it has over {LONGEST:,} characters. Index it with /read, or name it without the @")
    notes += document.notes
    return "\n".join(lines)
