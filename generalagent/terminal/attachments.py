"""Attaches the files that a message mentions as `@path`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from generalagent.blocks.fences import Block
from generalagent.common import access, pictures
from generalagent.common.fileio import cause
from generalagent.errors import AgentError
from generalagent.messages import Image

LONGEST = 1_000_000  # characters
_MOST_LISTED = 1000
_MOST_PICTURES = 20


@dataclass(frozen=True)
class Attached:
    text: str
    pictures: tuple[Image, ...]


def attached_to(text: str, piped: str, cwd: Path, say: Callable[[str], None]) -> Attached:
    """Return all the data that goes with a message: the piped input, and then each mentioned file."""
    files = attachments(text, cwd, say)
    parts = [piped] if piped else []
    images = []
    for name, content in files.items():
        if isinstance(content, Image):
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
    from generalagent.terminal.mentions import mentioned

    for name in dict.fromkeys(mentioned(text, lambda name: _exists(name, cwd))):
        if _exists(name, cwd):
            found[name] = _content(name, cwd / os.path.expanduser(name))
            if sum(isinstance(content, Image) for content in found.values()) > _MOST_PICTURES:
                raise AgentError(f"Cannot attach {name}: a message can have {_MOST_PICTURES} pictures.")
            say(f"Attached {name}.")
        else:
            say(f"There is no file {name}, so it is not attached.")
    return found


def _exists(name: str, cwd: Path) -> bool:
    return bool(name) and os.path.exists(cwd / os.path.expanduser(name))


def _content(name: str, path: Path) -> str | Image:
    try:
        if pictures.is_named_like_a_picture(path) and not path.is_dir():
            with access.open_stream(path) as file:
                return pictures.picture_from(file.read(pictures.LARGEST_FILE + 1), name)
        text = _listing(path) if path.is_dir() else _text_of(path)
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot attach {name}: {cause(error)}.") from error
    return f"[attached: {name}]\n{Block('text', text)}"


def _listing(folder: Path) -> str:
    names = [f"{entry.name}/" if entry.is_dir() else entry.name for entry in folder.iterdir()]
    return "\n".join(sorted(names)[:_MOST_LISTED])


def _text_of(path: Path) -> str:
    from generalagent import documents

    lines = []
    size = 0
    for _, line in documents.from_file(path, as_written=True).pieces:
        lines.append(line)
        size += len(line) + 1
        if size > LONGEST:
            raise ValueError(f"it has over {LONGEST:,} characters. Index it with /read, or name it without the @")
    return "\n".join(lines)
