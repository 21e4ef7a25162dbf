"""Reads a skill from its folder. Each function raises OSError or ValueError if the skill is broken."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from generalagent.common import access
from generalagent.common.credentials import is_in_credential_store
from generalagent.common.fileio import text_of
from generalagent.common.ignore import is_private
from generalagent.common.text import one_line
from generalagent.interpreter.skills.front_matter import FrontMatter
from generalagent.interpreter.skills.places import Place
from generalagent.interpreter.skills.skill import Skill

_NAME = re.compile(r"\w[\w.:-]{0,63}")
_LONGEST_DESCRIPTION = 1024
_LONGEST_HINT = 60
_LARGEST_FILE = 250_000  # bytes of SKILL.md
# These are for a skill that has to be accepted, all of whose files are read.
_MOST_ENTRIES = 2_000
_LARGEST_FOLDER = 50_000_000
_MADE_BY_USE = ("__pycache__", "node_modules", ".venv", ".git", ".DS_Store")


class Stamp(NamedTuple):
    """It changes whenever the file does."""

    mode: int
    size: int
    inode: int
    changed: int


Stamps = dict[Path, Stamp]


def stamps_of(place: Place) -> Stamps:
    """Of the files that a skill, as it was read, depends on."""
    _check_bounds(place)
    stamps = {_real_file(place): _stamp(_real_file(place))}
    for path in _entries_under(place.folder) if place.must_be_accepted else ():
        stamps[path] = _stamp(path)
        if len(stamps) > _MOST_ENTRIES:
            raise ValueError(f"its folder has over {_MOST_ENTRIES:,} entries")
    return {path: stamp for path, stamp in stamps.items() if not stat.S_ISDIR(stamp.mode)}


def read_skill(place: Place, stamps: Stamps) -> Skill:
    file = _real_file(place)
    with access.open_stream(file) as stream:
        content = stream.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise ValueError(f"it is over {_LARGEST_FILE // 1000} kB")
    front = FrontMatter(_text_of(content, place))
    name = _name(front, place)
    description = one_line(front.text("description"), _LONGEST_DESCRIPTION)
    if not description:
        raise ValueError("its front matter has no description")
    return Skill(
        name,
        description,
        path=place.folder / place.named.name,
        text=front.body,
        argument_hint=one_line(front.hint("argument-hint"), _LONGEST_HINT),
        is_for_model=not front.switch("disable-model-invocation", default=False),
        is_for_user=front.switch("user-invocable", default=True),
        digest=_digest(stamps, already_read={file: content}) if place.must_be_accepted else "",
    )


def _text_of(content: bytes, place: Place) -> str:
    try:
        return text_of(content, place.named)
    except ValueError as error:
        raise ValueError("it is binary, not text; save it as UTF-8") from error


def _name(front: FrontMatter, place: Place) -> str:
    """The folder's name stands in for one that is missing, or that could not be typed as a command."""
    for name in (front.text("name").strip(), place.named.parent.name):
        if _NAME.fullmatch(name):
            return name
    raise ValueError("its name must be one word of up to 64 letters, digits and hyphens")


def _real_file(place: Place) -> Path:
    return Path(os.path.realpath(place.folder / place.named.name))


def _check_bounds(place: Place) -> None:
    """A link could otherwise send any of the user's files to the provider, or let the model read them unasked."""
    folder = place.folder
    if place.project and place.project not in folder.parents:
        raise ValueError("its folder is a link that leaves the project, or takes in all of it")
    if Path.home().resolve().is_relative_to(folder) or is_in_credential_store(str(folder)):
        raise ValueError("its folder is a link to a private place")
    file = _real_file(place)
    if place.project and not file.is_relative_to(folder):  # at home, managers of dotfiles link each file by itself
        raise ValueError("it is a link that leaves its folder")
    if is_private(file.name) or is_in_credential_store(str(file)):
        raise ValueError("it is a link to a private file")


def _entries_under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _MADE_BY_USE]
        yield from (Path(parent, name) for name in (*folders, *files) if name not in _MADE_BY_USE)


def _stamp(path: Path) -> Stamp:
    status = path.lstat()
    return Stamp(status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)


def _digest(stamps: Stamps, already_read: dict[Path, bytes]) -> str:
    """It covers each file's full path too, so that a yes holds only where it was given."""
    if sum(stamp.size for stamp in stamps.values()) > _LARGEST_FOLDER:
        raise ValueError(f"its folder holds over {_LARGEST_FOLDER // 1_000_000} MB")
    others = [path for path, stamp in stamps.items() if stat.S_ISREG(stamp.mode) and path not in already_read]
    contents = already_read | (access.read_small(others) if others else {})
    digest = hashlib.sha256()
    for path, stamp in sorted(stamps.items()):
        if stat.S_ISLNK(stamp.mode):
            content = b"link " + os.fsencode(os.readlink(path))
        elif stat.S_ISREG(stamp.mode):
            content = b"file " + (contents.get(path) or access.read_bytes(path))
        else:
            content = b"other"
        digest.update(os.fsencode(path) + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()
