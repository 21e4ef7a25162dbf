"""Lets the `.git` that a turn made go and come back whole, like the turn's other files.

No action's record has its files. Undo stores them as it takes them away, and redo finds them there.
"""

import os
from dataclasses import dataclass
from itertools import pairwise

from generalagent.workspace.files.git_store import Edit, Record, Ref, ref_from
from generalagent.workspace.files.stamps import is_within
from generalagent.workspace.log import Entry
from generalagent.workspace.workspace import Workspace


@dataclass(frozen=True)
class MadeRepository:
    folder: str  # its `.git`
    turn: int
    versions: dict[str, Ref]  # of its files and folders
    comes_back: bool

    @property
    def edits(self) -> list[Edit]:
        if self.comes_back:
            return [Edit(path, None, version) for path, version in self.versions.items()]
        return [Edit(path, version, None) for path, version in self.versions.items()]

    def is_barred_by(self, kept: str) -> bool:
        """It stays with any of its working files that does, and is never mixed with another repository."""
        return is_within(kept, self.folder if self.comes_back else os.path.dirname(self.folder))


def to_take_away(workspace: Workspace, entries: list[Entry]) -> list[MadeRepository]:
    """Those in which nobody else has worked, and of which a copy is now stored."""
    found = []
    for folder, entry in _made_in(workspace, entries).items():
        later = workspace.changes_in([each for each in entries if each.turn > entry.turn])
        if any(os.path.dirname(folder) in _tops_in(workspace, record) for record in later):
            continue  # its copy would not be of the end of its own turn
        actions = _actions_from(workspace, entry)
        put_back = {path: version.id for path, version in _first_taken(workspace, folder, entry).items() if version}
        stored = actions and workspace.changes.keeper.ask(
            "store_unused_repository", folder=folder, actions=actions, put_back=put_back, keys=workspace.secrets.keys
        )
        if stored:
            versions = {path: ref_from(version) for path, version in stored.items()}
            found.append(MadeRepository(folder, entry.turn, versions, comes_back=False))
    return found


def to_bring_back(workspace: Workspace, entries: list[Entry]) -> list[MadeRepository]:
    found = [
        MadeRepository(folder, entry.turn, _first_taken(workspace, folder, entry), comes_back=True)
        for folder, entry in _made_in(workspace, entries).items()
    ]
    return [repository for repository in found if repository.versions]


def records_without(workspace: Workspace, entries: list[Entry], moved: list[MadeRepository]) -> list[Record]:
    """The entries' records, less what is done with once these repositories have moved whole."""
    records = []
    for entry in entries:
        folders = {repository.folder for repository in moved if repository.turn == entry.turn}
        for record in workspace.changes_in([entry]):
            base = workspace.changes.base_of(record)
            git = {top: each for top, each in record.get("git", {}).items() if str(base / top / ".git") not in folders}
            outside = [name for name in record["outside"] if str(base / name) not in folders]
            records.append(record | {"git": git, "outside": outside})
    return records


def name_as_one(name: str) -> str:
    """All that is in a `.git` goes by that folder's name."""
    top, found, _ = f"/{name}".partition("/.git/")
    return f"{top}/.git/"[1:] if found else name


def _made_in(workspace: Workspace, entries: list[Entry]) -> dict[str, Entry]:
    return {
        str(workspace.changes.base_of(record) / name): entry
        for entry in entries
        for record in workspace.changes_in([entry])
        for name in record["outside"]
        if f"/{name}".endswith("/.git/") and name not in record.get("lost", [name])  # format 1 does not say
    }


def _tops_in(workspace: Workspace, record: Record) -> set[str]:
    return {os.path.normpath(workspace.changes.base_of(record) / top) for top in record.get("git", {})}


def _actions_from(workspace: Workspace, first: Entry) -> list[tuple[float, float]]:
    """When each action that changed something began, and when its turn went on. Empty if that is unknown of `first`."""
    entries = [entry for entry in workspace.log.everything() if entry.id >= first.id]
    actions = [(one.time, other.time) for one, other in pairwise(entries) if one.changes and one.turn == other.turn]
    return actions if actions and actions[0][0] == first.time else []


def _first_taken(workspace: Workspace, folder: str, made_by: Entry) -> dict[str, Ref]:
    """The first, since an undo that finishes one that was cut short finds only a part."""
    for number in reversed(workspace.records.newest_first("taken")):
        record = workspace.records.get("taken", number)
        if record and record["by"] == "undo" and record["time"] > made_by.time:
            versions = {str(each.path): each.before for each in workspace.changes.each_in([record])}
            if folder in versions:
                return {path: version for path, version in versions.items() if is_within(path, folder)}
    return {}
