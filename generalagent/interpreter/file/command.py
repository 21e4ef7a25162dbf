"""Works out what a `file` block asks for."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from generalagent.blocks.fences import Block
from generalagent.errors import ActionError

_COMMAND = re.compile(r"file\s+(?P<verb>read|write|append|edit|delete|search|list)(?:\s+(?P<name>.+))?", re.IGNORECASE)
_USAGE = "After the fence, write: file read|write|append|edit|delete PATH, file search [PATH] or file list [GLOB]"
FINDING = ("search", "list")
LOOKING = ("read", *FINDING)
_RANGE = re.compile(r"(?P<name>.+?)\s+\[?(?P<first>\d{1,12})(?P<dash>-(?P<last>\d{0,12}))?\]?")
_ENCODING = re.compile(r"\s+encoding=(?P<name>\S+)", re.IGNORECASE)
_RAW = re.compile(r"(?<=\.ipynb)(?P<between>\S?(?:\s+\S+)?)\s+raw\b", re.IGNORECASE)


@dataclass(frozen=True)
class FileCommand:
    verb: str
    name: str  # as the model wrote it
    path: Path
    body: str
    first: int = 1  # the first line to read
    last: int | None = None  # None reads to the end
    encoding: str | None = None  # as this block states it
    earlier_encoding: str | None = None  # as an earlier block stated it
    raw: bool = False  # a notebook's JSON is wanted, and not its cells

    @classmethod
    def parse(cls, string: str, cwd: Path) -> "FileCommand":
        block = Block.parse(string)
        found = _COMMAND.fullmatch(block.info)
        if not found or "\0" in block.info:
            raise ActionError(_USAGE)
        verb = found["verb"].lower()
        if not found["name"]:
            if verb not in FINDING:
                raise ActionError(_USAGE)
            return cls(verb, ".", cwd, block.body)
        words = found["name"]
        if verb == "list" or os.path.lexists(_locate(words, cwd)):  # a file's own name may end in a number
            return cls(verb, words, _locate(words, cwd), block.body)
        if verb == "search" and words.lower().startswith("encoding="):
            words = f". {words}"
        stated = _ENCODING.search(words)
        words, raw = _RAW.subn(r"\g<between>", _ENCODING.sub("", words))
        command = cls(
            verb, words, _locate(words, cwd), block.body, encoding=stated["name"] if stated else None, raw=bool(raw)
        )
        ranged = _RANGE.fullmatch(words) if verb == "read" else None
        if not ranged or os.path.lexists(command.path):
            return command
        name = ranged["name"]
        return replace(command, name=name, path=_locate(name, cwd), first=int(ranged["first"]), last=_last_line(ranged))


def verb_of(string: str) -> str:
    """The word after `file`, of a block that may be malformed."""
    words = Block.parse(string).words
    return words[1] if len(words) > 1 else ""


def _last_line(ranged: re.Match[str]) -> int | None:
    """A range is written 3-7, or 3 for one line, or 3- for the rest of the file."""
    if not ranged["dash"]:
        return int(ranged["first"])
    return int(ranged["last"]) if ranged["last"] else None


def _locate(name: str, cwd: Path) -> Path:
    is_quoted = len(name) > 2 and name[0] in "\"'" and name[-1] == name[0]
    if is_quoted:
        name = name[1:-1]
    return cwd / os.path.expanduser(name)
