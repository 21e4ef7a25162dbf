"""File history, in a private git directory.

It is read and written in-process, so it needs no git program, and no hook or setting in a cloned workspace can run.
Each step that changed files has a ref, `refs/steps/N`, whose commit and parent hold those files after and before.
"""

import difflib
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from generalagent.files import write_atomically
from generalagent.workspace.scan import LARGEST_FILE
from generalagent.workspace.watch import Version, read_version

Ref = list[Any] | None  # [mode, blob id], or None for a path that does not exist
Edit = tuple[Path, Ref, Ref]  # a path, what it should be now, and what it is to become


def ref_of(version: Version | None) -> Ref:
    if version is None:
        return None
    return [version.mode, hashlib.sha1(b"blob %d\0%b" % (len(version.content), version.content)).hexdigest()]


class FileHistory:
    def __init__(self, folder: Callable[[], Path]) -> None:
        self._folder = folder

    @cached_property
    def _objects(self) -> Any:
        from dulwich.object_store import DiskObjectStore

        folder = self._folder()
        for name in ("objects/pack", "refs/steps"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        if not (folder / "HEAD").exists():
            write_atomically(folder / "HEAD", b"ref: refs/heads/main\n")
        for stale in folder.glob("objects/*/*.lock"):  # left by a crash, since only this process may write now
            stale.unlink()
        return DiskObjectStore(folder / "objects", loose_compression_level=1)

    def store(self, version: Version | None) -> Ref:
        from dulwich.objects import Blob

        if version is not None:
            self._objects.add_object(Blob.from_string(version.content))
        return ref_of(version)

    def commit(self, record: int, files: Sequence[list[Any]]) -> None:
        from dulwich.index import cleanup_mode, commit_tree
        from dulwich.objects import Commit

        parents: list[Any] = []
        for side, message in ((1, b"Before the step\n"), (2, b"After the step\n")):
            present = [(row[0], *row[side]) for row in files if row[side] and not stat.S_ISDIR(row[side][0])]
            blobs = [(os.fsencode(path.lstrip("/")), blob.encode(), cleanup_mode(mode)) for path, mode, blob in present]
            commit = Commit()
            commit.tree, commit.parents, commit.message = commit_tree(self._objects, blobs), parents, message
            commit.author = commit.committer = b"generalagent <>"
            commit.author_time = commit.commit_time = int(time.time())
            commit.author_timezone = commit.commit_timezone = 0
            self._objects.add_object(commit)
            parents = [commit.id]
        write_atomically(self._folder() / "refs" / "steps" / str(record), parents[0] + b"\n")

    def content(self, ref: Ref) -> bytes:
        if ref is None:
            return b""
        with _decoding(ref[1]):
            data: bytes = self._objects.get_raw(ref[1].encode())[1]
        if ref_of(Version(ref[0], data)) != ref:
            raise ValueError(f"the saved file {ref[1][:12]} is damaged")
        return data

    def apply(self, edits: Iterable[Edit]) -> tuple[list[Path], list[Path]]:
        """Make each edit in turn, unless the file has been changed since. Gives the files changed, and those kept.

        What is overwritten is therefore always a version that is stored here. Repeating a call does no harm.
        """
        found: dict[Path, Ref] = {}
        wanted: dict[Path, Ref] = {}
        final: dict[Path, Ref] = {}
        blocked: set[Path] = set()
        for path, expected, target in edits:
            if path not in found:
                wanted[path] = found[path] = _current(path)
            final[path] = target
            if path not in blocked and wanted[path] == expected:
                wanted[path] = target
            else:
                blocked.add(path)
        kept = {path for path in blocked if wanted[path] != final[path]}
        todo = sorted(path for path in wanted if wanted[path] != found[path])
        for path in todo:
            self.content(wanted[path])  # a damaged store must fail before anything is touched
        for path in reversed(todo):  # a folder's files go before the folder
            if (old := found[path]) and stat.S_IFMT(old[0]) != stat.S_IFMT((wanted[path] or [0])[0]):
                if _is_behind_a_link(path):
                    kept.add(path)
                    continue
                with suppress(OSError):  # such as a folder that has other files by now
                    (path.rmdir if stat.S_ISDIR(old[0]) else path.unlink)()
        for path in todo:
            try:
                self._write(path, wanted[path])
            except (FileExistsError, IsADirectoryError, NotADirectoryError):
                kept.add(path)
        is_file = {path: not all(stat.S_ISDIR(ref[0]) for ref in (found[path], final[path]) if ref) for path in found}
        return [path for path in todo if is_file[path] and path not in kept], sorted(filter(is_file.get, kept))

    def _write(self, path: Path, ref: Ref) -> None:
        if ref is None:
            return
        if _is_behind_a_link(path):
            raise NotADirectoryError
        if stat.S_ISDIR(ref[0]):
            path.mkdir(parents=True, exist_ok=True)
            path.chmod(stat.S_IMODE(ref[0]))
        elif stat.S_ISLNK(ref[0]):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(os.fsdecode(self.content(ref)))
        else:
            write_atomically(path, self.content(ref), stat.S_IMODE(ref[0]))

    def diff(self, name: str, before: Ref, after: Ref) -> Iterator[str]:
        old, new = self.content(before), self.content(after)
        if old != new and (b"\0" in old + new or len(old + new) > 2_000_000):
            yield f"Binary or large file {name} differs"
        else:
            lines = [data.decode(errors="replace").splitlines() for data in (old, new)]
            labels = [f"{side}/{name}" if ref else "/dev/null" for side, ref in (("a", before), ("b", after))]
            yield from difflib.unified_diff(lines[0], lines[1], labels[0], labels[1], lineterm="")

    def has(self, record: int) -> bool:
        return (self._folder() / "refs" / "steps" / str(record)).exists()

    def objects_of(self, record: int) -> set[Path]:
        """The files that hold one step's history."""
        ref = self._folder() / "refs" / "steps" / str(record)
        if not ref.exists():
            return set()
        pending, found = [ref.read_bytes().strip()], {ref}
        while pending:
            name = pending.pop()
            found.add(self._object_path(name))
            try:
                with _decoding(name.decode(errors="replace")):
                    item = self._objects[name]
            except ValueError:  # there is no telling which files it names, so it may need any
                return found | set(self._folder().glob("objects/*/*"))
            if item.type_name == b"commit":
                pending += [item.tree, *item.parents]
            else:
                pending += [entry.sha for entry in item.items() if stat.S_ISDIR(entry.mode)]
                found.update(self._object_path(entry.sha) for entry in item.items())
        return found

    def _object_path(self, name: bytes) -> Path:
        return self._folder() / "objects" / name[:2].decode() / name[2:].decode()


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Dulwich has many errors for an object that is missing or damaged."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise ValueError(f"the saved file {name[:12]} is damaged") from error


def _is_behind_a_link(path: Path) -> bool:
    """Whether a folder on the way has become a link to somewhere else."""
    return path.parent.resolve() != path.parent


def _current(path: Path) -> Ref:
    try:
        if os.path.lexists(path) and path.lstat().st_size > LARGEST_FILE:
            return [stat.S_IFREG, "too large"]
        return ref_of(read_version(str(path)))
    except OSError:
        return [stat.S_IFREG, "unreadable"]
