"""Gives a user's file new content, so that a failure leaves the old content."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO


def replace_file(path: Path, source: IO[bytes], mode: int) -> None:
    """Put a new file in the place of `path`, with the owner and extended attributes of the one that is there."""
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "wb") as file:
            shutil.copyfileobj(source, file)
            file.flush()
            if path.is_file() and not path.is_symlink():
                _copy_properties(path, descriptor)
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def overwrite(path: Path, content: bytes) -> None:
    """Write into the file itself, so that its other hard links get the content too.

    This opens the file, and closing it drops this process's locks on it. So never call it in the host's process.
    """
    with open(path, "r+b", buffering=0) as file:
        old = file.readall()
        file.seek(0)
        try:
            _write_all(file, content)
            file.truncate()
            os.fsync(file.fileno())
        except BaseException:
            reached = file.tell()
            was_cut = os.fstat(file.fileno()).st_size < len(old)
            file.seek(0)
            _write_all(file, old if was_cut else old[:reached])  # what stopped the write may stop a longer one
            if reached > len(old):
                file.truncate(len(old))
            raise


def _write_all(file: IO[bytes], content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def _copy_properties(path: Path, descriptor: int) -> None:
    status = path.stat()
    with suppress(OSError):
        os.fchown(descriptor, -1, status.st_gid)
        os.fchown(descriptor, status.st_uid, -1)
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(path):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(path, name))
