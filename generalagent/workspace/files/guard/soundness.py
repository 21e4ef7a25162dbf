"""Tells whether a file in a git folder is one that git can still read."""

import hashlib
import re
import zlib
from typing import IO

from generalagent.workspace.files.copying import open_plainly

IN_ANY = r"(?:(?:modules|worktrees)/.+/)?"  # lets a pattern fit a submodule's or a worktree's folder too
_REF = re.compile(rf"(?!(.*/)?logs/|.*\.lock$){IN_ANY}(HEAD|refs/.+)")
_LIST_OF_IDS = re.compile(rf"{IN_ANY}(packed-refs|shallow)")
_INDEX = re.compile(rf"{IN_ANY}index")
_LOOSE_OBJECT = re.compile(rf"{IN_ANY}objects/[0-9a-f]{{2}}/[0-9a-f]+")
_WITH_CHECKSUM = re.compile(
    rf"{IN_ANY}objects/(?!.*tmp).*(commit-graph|multi-pack-index|\.(graph|rev|bitmap|idx|pack))"
)
_CHUNK = 1 << 16


def is_sound(name: str, path: str, size: int) -> bool:
    """`name` is its name in the git folder. A kind of file that is not known counts as sound."""
    try:
        with open_plainly(path) as file:
            if _REF.fullmatch(name):
                return bool(re.match(rb"ref: refs/|[0-9a-f]{40}", file.read(40)))
            if _LIST_OF_IDS.fullmatch(name):
                return all(re.fullmatch(rb"(#|\^?[0-9a-f]{40}).*\n", line) for line in file.read().splitlines(True))
            if _INDEX.fullmatch(name):
                return file.read(4) == b"DIRC"
            if _LOOSE_OBJECT.fullmatch(name):
                return _inflates(file)
            if _WITH_CHECKSUM.fullmatch(name):
                return _ends_in_checksum(file, size, "sha1") or _ends_in_checksum(file, size, "sha256")
    except FileNotFoundError:  # a git that is still running has moved it
        pass
    return True


def _inflates(file: IO[bytes]) -> bool:
    stream = zlib.decompressobj()
    try:
        while chunk := file.read(_CHUNK):
            stream.decompress(chunk)
    except zlib.error:
        return False
    return stream.eof and not stream.unused_data


def _ends_in_checksum(file: IO[bytes], size: int, hash_name: str) -> bool:
    digest = hashlib.new(hash_name)
    file.seek(0)
    for left in range(size - digest.digest_size, 0, -_CHUNK):
        digest.update(file.read(min(left, _CHUNK)))
    return file.read() == digest.digest()
