"""`@path` in a message attaches that file."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from generalagent import documents
from generalagent.blocks.fences import Block
from generalagent.common.fileio import cause
from generalagent.errors import AgentError

LONGEST = 1_000_000
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))')


def attachments(text: str, cwd: Path, say: Callable[[str], None]) -> dict[str, str]:
    """By name, each mentioned file as data for the model. A mention that names no file is only a word."""
    found = {}
    for quoted, bare in _MENTION.findall(text):
        names = [quoted] if quoted else [bare.replace("\\ ", " "), bare.replace("\\ ", " ").rstrip(".,;:!?)")]
        name = next((name for name in names if name and os.path.exists(cwd / os.path.expanduser(name))), None)
        if name:
            found[name] = f"[attached: {name}]\n{Block('text', _content(name, cwd / os.path.expanduser(name)))}"
            say(f"Attached {name}.")
        elif "/" in names[-1] or re.fullmatch(r"[\w-]+\.\w{1,4}", names[-1]):
            say(f"There is no file {names[-1]}, so it is not attached.")
    return found


def _content(name: str, path: Path) -> str:
    try:
        if path.is_dir():
            return "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in path.iterdir())[:1000])
        lines, size = [], 0
        for _, line in documents.from_file(path, as_written=True).pieces:
            lines.append(line)
            if (size := size + len(line) + 1) > LONGEST:
                raise ValueError(f"it has over {LONGEST:,} characters. Index it with /read, or name it without the @")
    except (OSError, ValueError) as error:
        raise AgentError(f"Cannot attach {name}: {cause(error)}.") from error
    return "\n".join(lines)
