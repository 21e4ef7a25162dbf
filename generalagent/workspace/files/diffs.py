"""A change to a file, as the lines of a unified diff."""

import difflib
from collections.abc import Iterator

from generalagent.workspace.files.git_store import GitStore, Ref

_LARGEST = 2_000_000


def diff(store: GitStore, name: str, before: Ref, after: Ref) -> Iterator[str]:
    if before and after and before.id == after.id:
        return
    old = _start_of(store, before)
    new = _start_of(store, after)
    if b"\0" in old + new or len(old + new) > _LARGEST:
        yield f"Binary or large file {name} differs"
        return
    yield from difflib.unified_diff(
        old.decode(errors="replace").splitlines(),
        new.decode(errors="replace").splitlines(),
        f"a/{name}" if before else "/dev/null",
        f"b/{name}" if after else "/dev/null",
        lineterm="",
    )


def _start_of(store: GitStore, version: Ref) -> bytes:
    if version is None:
        return b""
    with store.open(version.id) as file:
        return file.read(_LARGEST + 1)
