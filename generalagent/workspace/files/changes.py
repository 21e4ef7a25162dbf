"""The host's view of changes to files: asks the keeper for them, and stores and reads their records."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from generalagent.common.fileio import write_atomically
from generalagent.common.masking import Secrets
from generalagent.settings import config_file, copies_folder, data_folder
from generalagent.workspace.files.client import KeeperClient
from generalagent.workspace.files.git_store import FileChange, GitStore, Record, Ref, has_content
from generalagent.workspace.records import Kind, Records

MOST_ENTRIES = 250_000


@dataclass(frozen=True, eq=False, repr=False)
class Storage:
    """Where an agent's files go, and how much room undo gets."""

    folder: Callable[[str], Path]  # a place in the workspace
    scratch: Callable[[], Path]  # the agent's temporary folder
    is_temporary: bool  # the workspace is in there, and nothing may go to the cache
    undo_bytes: int
    cache_bytes: int


@dataclass(frozen=True)
class Change:
    """One path, before and after."""

    path: Path
    before: Ref
    after: Ref


class Changes:
    """`home` is the folder where the conversation began. It differs from `root` while that is gone or not trusted."""

    def __init__(self, records: Records, root: Path, home: Path | None, storage: Storage, secrets: Secrets) -> None:
        self._records = records
        self._root = root
        self._home = home
        self._storage = storage
        self._secrets = secrets
        self._is_watching = False
        self.keeper = KeeperClient(self._keeper_setup, lambda: secrets.scrub(os.environ))

    @property
    def store(self) -> GitStore:
        return GitStore(self._storage.folder("history.git"))

    # Watching

    def begin_turn(self) -> None:
        self.keeper.tell("begin_turn")

    async def begin(self, cwd: Path, block: str) -> str | None:
        """Note how the files are, before an action. If only a part of them is covered, says which."""
        try:
            coverage: str | None = await self.keeper.ask_patiently(
                "begin", cwd=str(cwd), block=self._secrets.mask_keys(block), keys=self._secrets.keys
            )
        except BaseException:
            self.keeper.tell("cancel")
            raise
        self._is_watching = True
        return coverage

    def protect(self, path: Path) -> None:
        """Cover one more file during this action, wherever it is."""
        if self._is_watching:
            self.keeper.ask("protect", path=os.path.abspath(path), keys=self._secrets.keys)

    def guard(self, outside: Sequence[Path], box: int) -> tuple[dict[Path, Any], list[str]] | None:
        """For an action in the sandbox: what to cover, and what to say. None if no action is being watched.

        `outside` are the git folders beyond the project that it can write, and `box` is the sandbox's process.
        """
        if not self._is_watching:
            return None
        answer = self.keeper.ask("guard", outside=list(map(str, outside)), box=box, keys=self._secrets.keys)
        return {Path(path): how for path, how in answer["covers"].items()}, answer["news"]

    def settle(self) -> list[str]:
        """Mend what an action in the sandbox did that undo could not take back, and say what that was."""
        return self.keeper.ask("settle", keys=self._secrets.keys) if self._is_watching else []

    def collect(self, until: float | None = None) -> Record | None:
        """Store the versions of what has changed since `begin`, even if that was in a process that has crashed.

        What changed after `until` is left out. It can be repeated until `release`.
        """
        self._is_watching = False
        return self.placed(self.keeper.ask("collect", until=until, keys=self._secrets.keys))

    def release(self) -> None:
        """What was collected is committed."""
        self.keeper.tell("release")

    def end_turn(self, processes: Collection[int]) -> Record | None:
        """What the turn's actions changed in ways that are slow to notice. `processes` are those that ran them."""
        if not self.keeper.is_running:
            return None
        return self.placed(self.keeper.ask("end_turn", processes=list(processes)))

    def close(self) -> None:
        self.keeper.close()

    def _keeper_setup(self) -> dict[str, Any]:
        storage = self._storage
        own_cache = storage.folder("copies")
        meeting_place = Path(tempfile.gettempdir(), f"generalagent-{os.getuid()}-actions")
        ours = [data_folder(), config_file().parent, copies_folder().parent, storage.scratch(), meeting_place]
        scope = {
            "root": str(self._root),
            "workspace": str(storage.folder("")),
            "ours": [os.path.realpath(folder) for folder in ours],
            "budget": storage.undo_bytes,
            "most_entries": MOST_ENTRIES,
        }
        return {
            "scope": scope,
            "caches": [str(own_cache)] if storage.is_temporary else [str(copies_folder()), str(own_cache)],
            "cache_limit": storage.cache_bytes,
            "meeting_place": str(meeting_place),
        }

    # Records

    def placed(self, record: Record | None) -> Record | None:
        """A record whose names are relative to `root`, in the form that is stored."""
        if record is None or self._root == self._home:
            return record
        return record | {"root": str(self._root)}

    def add(self, kind: Kind, record: Record) -> int:
        number = self._records.add(kind, record)
        rows = [*record["files"], *record.get("earlier", ())]
        if rows:
            commit = self.keeper.ask("commit", rows=rows)
            write_atomically(self.store.ref_path(number), f"{commit}\n".encode())
        return number

    def name(self, path: Path) -> str:
        if path == self._root:  # the usual working directory, which is named at every step
            return "."
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def base_of(self, record: Record) -> Path:
        """The folder to which its names are relative."""
        return Path(record.get("root") or self._home or self._root)

    def each_in(self, records: Sequence[Record], key: str = "files") -> Iterator[Change]:
        for record in records:
            base = self.base_of(record)
            for change in map(FileChange.of, record.get(key, ())):
                yield Change(base / change.name, change.before, change.after)

    def paths_under(self, key: str, records: Sequence[Record]) -> list[Path]:
        return [self.base_of(record) / name for record in records for name in record.get(key, ())]

    def net(self, records: Sequence[Record]) -> dict[str, Change]:
        """By name, each file that ended up different, with its first and its last version."""
        changes: dict[str, Change] = {}
        for change in self.each_in(records):
            name = self.name(change.path)
            changes[name] = Change(change.path, changes.get(name, change).before, change.after)
        return {
            name: change
            for name, change in sorted(changes.items())
            if change.before != change.after and (has_content(change.before) or has_content(change.after))
        }


def outside_reach(records: Sequence[Record]) -> list[str]:
    return sorted({name for record in records for name in record["outside"]})


def joined(first: Record, second: Record) -> Record:
    """One record for two in a row, of which the second has only changes to files."""
    changes = {change.name: change for change in map(FileChange.of, first["files"])}
    for change in map(FileChange.of, second["files"]):
        changes[change.name] = changes.get(change.name, change)._replace(after=change.after)
    record = first | {"files": list(changes.values())}
    if "earlier" in second:
        record["earlier"] = [*first.get("earlier", ()), *second["earlier"]]
    for key in second.keys() & {"outside", "lost", "in_place"}:
        record[key] = sorted({*first.get(key, ()), *second[key]})
    return record
