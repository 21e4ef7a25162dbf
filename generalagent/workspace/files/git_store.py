"""Versions of files, in a private git directory.

No git program reads or writes it, so undo needs none, and no hook or setting in a cloned workspace can run. Each record
that names files has a ref, `refs/steps/RECORD`, whose commit and parent hold those files after and before. A large
version is not a git object, but a plain file in `large/`, which can share its blocks with the original.
"""

import io
import os
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from generalagent.workspace.files.copying import Copy, clone, id_of, id_of_file

Record = dict[str, Any]  # what an action changed; `docs/workspaces.md` lists its keys
NO_CONTENT = id_of(b"")
_AUTHOR = b"generalagent <>"
_LARGEST_OBJECT = 2_000_000
_LARGEST_IN_FORMAT_1 = 50_000_000


class StoredVersion(NamedTuple):
    """Like the other tuples here, it is a list in JSON."""

    mode: int
    id: str


Ref = StoredVersion | None  # None is a path that does not exist


def ref_from(value: Sequence[Any] | None) -> Ref:
    return StoredVersion(*value) if value else None


class FileChange(NamedTuple):
    """A row of a record."""

    name: str
    before: Ref
    after: Ref

    @classmethod
    def of(cls, row: Sequence[Any]) -> "FileChange":
        name, before, after = row
        return cls(name, ref_from(before), ref_from(after))


class Edit(NamedTuple):
    path: str
    expected: Ref  # what it should be now
    target: Ref

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Edit":
        return cls(*FileChange.of(row))


def is_folder(ref: Ref) -> bool:
    return ref is not None and stat.S_ISDIR(ref.mode)


def has_content(ref: Ref) -> bool:
    return ref is not None and not stat.S_ISDIR(ref.mode)


def kind_of(ref: Ref) -> int:
    """Whether it is a file, a folder or a link. 0 for a path that does not exist."""
    return stat.S_IFMT(ref.mode) if ref else 0


class GitStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._opened: Any = None
        self._has_written = False

    def add(self, copy: Copy) -> None:
        if copy.file and copy.file.stat().st_size > _LARGEST_OBJECT:
            self._add_large(copy.file, copy.id)
            return
        from dulwich.objects import Blob

        self._writable().add_object(Blob.from_string(copy.file.read_bytes() if copy.file else copy.content))

    def commit(self, changes: Sequence[FileChange]) -> str:
        """Make the two commits of a record, and give the id of the later one."""
        before = self._commit([(each.name, each.before) for each in changes], b"Before the step\n", parents=[])
        after = self._commit([(each.name, each.after) for each in changes], b"After the step\n", parents=[before])
        return after.decode()

    def _commit(self, versions: Sequence[tuple[str, Ref]], message: bytes, parents: list[Any]) -> bytes:
        from dulwich.index import cleanup_mode, commit_tree
        from dulwich.objects import Commit

        objects = self._writable()
        large = self._large_names()
        blobs: dict[bytes, Any] = {}
        for name, version in versions:
            if version and has_content(version) and version.id not in large:
                path = os.fsencode(name.lstrip("/"))
                while path in blobs:  # every version has to be in the tree, or pruning would drop it
                    path += b"~"
                blobs[path] = (path, version.id.encode(), cleanup_mode(version.mode))
        now = int(time.time())
        commit = Commit()
        commit.tree = commit_tree(objects, blobs.values())
        commit.parents = parents
        commit.message = message
        commit.author = _AUTHOR
        commit.committer = _AUTHOR
        commit.author_time = now
        commit.commit_time = now
        commit.author_timezone = 0
        commit.commit_timezone = 0
        objects.add_object(commit)
        return bytes(commit.id)

    def ref_path(self, record: int) -> Path:
        return self.folder / "refs" / "steps" / str(record)

    def open(self, version: str) -> IO[bytes]:
        """Raises ValueError if the version is missing or damaged."""
        large = self.folder / "large" / version
        if not large.is_file():
            with _decoding(version):
                _, content = self._objects().get_raw(version.encode())
            if id_of(content) != version:
                raise _damaged(version)
            return io.BytesIO(content)
        with large.open("rb") as file:
            if id_of_file(file) != version:
                raise _damaged(version)
        return large.open("rb")

    def largest_size(self) -> int:
        """No stored version is larger."""
        return max([_LARGEST_IN_FORMAT_1, *(path.stat().st_size for path in self.folder.glob("large/*"))])

    def paths_of(self, versions: Iterable[str]) -> list[Path]:
        """Where these are stored. One that the user's `git gc` has packed has no file of its own."""
        large = self._large_names()
        paths = (self.folder / "large" / name if name in large else self._object_path(name) for name in set(versions))
        return [path for path in paths if path.exists()]

    def files_of(self, record: int, versions: Iterable[str]) -> set[Path]:
        """The files that hold one record's history. `versions` are the ids that it names."""
        ref = self.ref_path(record)
        if not ref.exists():
            return set()
        found = {ref, *(self.folder / "large" / name for name in self._large_names().intersection(versions))}
        pending = [ref.read_bytes().strip().decode(errors="replace")]
        while pending:
            name = pending.pop()
            found.add(self._object_path(name))
            try:
                with _decoding(name):
                    item = self._objects()[name.encode()]
            except ValueError:  # there is no telling which files it names, so it may need any
                return found | set(self.folder.glob("objects/*/*"))
            if item.type_name == b"commit":
                pending += [each.decode() for each in (item.tree, *item.parents)]
            else:
                pending += [entry.sha.decode() for entry in item.items() if stat.S_ISDIR(entry.mode)]
                found.update(self._object_path(entry.sha.decode()) for entry in item.items())
        return found

    def _objects(self) -> Any:
        if self._opened is None:
            from dulwich.object_store import DiskObjectStore

            self._opened = DiskObjectStore(self.folder / "objects", loose_compression_level=1)
        return self._opened

    def _writable(self) -> Any:
        if not self._has_written:
            self._has_written = True
            for stale in self.folder.glob("objects/*/*.lock"):  # left by a crash, as only one process writes
                stale.unlink()
        if not (self.folder / "HEAD").exists():
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("objects/pack", "refs/steps", "large"):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
            (self.folder / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        return self._objects()

    def _add_large(self, source: Path, version: str) -> None:
        self._writable()
        target = self.folder / "large" / version
        if target.exists():
            return
        target.parent.mkdir(exist_ok=True)
        try:
            os.link(source, target)
        except OSError:  # such as on another file system
            draft = target.with_name("draft")
            draft.unlink(missing_ok=True)
            with source.open("rb") as file:
                clone(file, draft)
            draft.rename(target)

    def _large_names(self) -> set[str]:
        return {path.name for path in self.folder.glob("large/*")}

    def _object_path(self, name: str) -> Path:
        return self.folder / "objects" / name[:2] / name[2:]


def _damaged(name: str) -> ValueError:
    return ValueError(f"the saved file {name[:12]} is damaged")


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Dulwich has many errors for an object that is missing or damaged."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise _damaged(name) from error
