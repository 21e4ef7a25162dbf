"""Takes the agent's keys out of what an action wrote, since undo may store nothing that holds one."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO

from generalagent.common.masking.masks import MASK
from generalagent.workspace.files import writing
from generalagent.workspace.files.copying import open_plainly
from generalagent.workspace.files.stamps import Stamp

_CHUNK = 1 << 20


def mask_content(path: str, stamp: Stamp, keys: Sequence[bytes]) -> bool:
    """Says whether there was a key in the file, or in what the link names."""
    with suppress(OSError):
        return _mask_file(path, stamp, keys) if stamp.is_file else _mask_link(path, keys)
    return False


def mask_name(path: str, keys: Sequence[bytes]) -> str | None:
    """Gives its new path, if there was a key in its name."""
    folder, name = os.path.split(path)
    masked = os.path.join(folder, _masked(name, keys))
    if masked != path and not os.path.lexists(masked):
        with suppress(OSError):
            os.rename(path, masked)
            return masked
    return None


def _mask_file(path: str, stamp: Stamp, keys: Sequence[bytes]) -> bool:
    """It is written in place and keeps its length, so that an archive or a database stays readable."""
    with open_plainly(path) as file:
        places = list(_places_of(keys, file))
        if not places:
            return False
        os.fchmod(file.fileno(), stat.S_IMODE(stamp.mode) | stat.S_IWUSR)
        try:
            with open(f"/proc/self/fd/{file.fileno()}", "r+b") as same_file:  # its path could be a link by now
                for start, length in places:
                    same_file.seek(start)
                    same_file.write(MASK.encode().ljust(length, b"*"))
        finally:
            os.fchmod(file.fileno(), stat.S_IMODE(stamp.mode))
    return True


def _places_of(keys: Sequence[bytes], file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The start and the length of each. One may be given twice."""
    overlap = max(map(len, keys))
    seen = b""
    while chunk := file.read(_CHUNK):
        seen = seen[-overlap:] + chunk
        offset = file.tell() - len(seen)
        for key in keys:
            start = seen.find(key)
            while start >= 0:
                yield offset + start, len(key)
                start = seen.find(key, start + len(key))


def _mask_link(path: str, keys: Sequence[bytes]) -> bool:
    target = os.readlink(path)
    masked = _masked(target, keys)
    if masked == target:
        return False
    with writing.draft_beside(path) as draft:
        draft.symlink_to(masked)
        draft.replace(path)
    return True


def _masked(text: str, keys: Sequence[bytes]) -> str:
    for key in keys:
        text = text.replace(os.fsdecode(key), MASK)
    return text
