"""Brings back a stored version of a file or folder, and moves nothing else."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from generalagent.common.text import one_line
from generalagent.errors import WorkspaceError
from generalagent.workspace import home
from generalagent.workspace.files import databases
from generalagent.workspace.files.git_store import Ref, has_content, is_folder
from generalagent.workspace.files.stamps import is_within
from generalagent.workspace.made_repositories import name_as_one
from generalagent.workspace.workspace import Workspace


@dataclass(frozen=True)
class Version:
    """Some files as they were at one moment."""

    time: float
    origin: str  # how it came to be stored
    was_taken_away: bool  # by an undo or a restore
    files: dict[Path, Ref]


@dataclass(frozen=True)
class Restored:
    """What a restore did."""

    origin: str
    files: list[str]  # brought back
    overwritten: list[str]  # those that had other content, which is now the latest version to restore
    reasons: dict[str, str]  # those that could not be brought back, and why


def locate(workspace: Workspace, name: str, cwd: Path) -> Path:
    """Undo's names are relative to the project's folder, which need not be the working directory."""
    nearby = cwd / name
    in_project = workspace.root / name
    return nearby if nearby == in_project or versions_of(workspace, nearby) else in_project


def versions_of(workspace: Workspace, path: Path) -> list[Version]:
    """Those that were taken away, latest first, and then the others that turns have recorded."""
    places = {str(Path(os.path.realpath(path.parent), path.name)), os.path.realpath(path)}
    found: dict[str, Version] = {}
    for version in _all_versions(workspace):
        asked = [file for file in map(str, version.files) if any(is_within(file, place) for place in places)]
        mains = set(map(databases.main_of, asked))
        files = {file: ref for file, ref in version.files.items() if databases.main_of(str(file)) in mains}
        if files:
            found.setdefault(repr(files), Version(version.time, version.origin, version.was_taken_away, files))
    return list(found.values())


def taken_away(workspace: Workspace) -> list[str]:
    """The names of the files that can be restored, latest first."""
    files = (file for each in _all_versions(workspace) if each.was_taken_away for file in _with_content(each.files))
    return list(dict.fromkeys(map(name_as_one, map(workspace.changes.name, files))))


def restore(workspace: Workspace, path: Path, number: int | None = None) -> Restored:
    """`number` counts in `versions_of`, from 1. Without it, this is the version that was last taken away."""
    version = _chosen(workspace, path, number)
    if workspace.home and not workspace.home.is_dir():
        raise WorkspaceError(home.GONE.format(folder=workspace.home))
    keeper = workspace.changes.keeper
    versions = {str(file): ref for file, ref in (_missing_folders(workspace, version) | version.files).items()}
    with workspace.database.reading():
        edits = keeper.ask("edits_to_restore", versions=versions, keys=workspace.secrets.keys)
        plan = keeper.ask("plan", edits=edits, keep={}, is_lossy=False, ending=[])
        workspace.store_taken(plan["taken"], by="restore")
        outcome = keeper.ask("carry_out", in_place=list(versions), links={}, rescue={})

    def name(file: str) -> str:
        return workspace.changes.name(Path(file))

    return Restored(
        origin=version.origin,
        files=list(dict.fromkeys(name_as_one(name(file)) for file in outcome["done"] if file in versions)),
        overwritten=[name(file) for file in outcome["done"] if file in plan["taken"]],
        reasons={name(file): why for file, why in outcome["kept"].items()},
    )


def _missing_folders(workspace: Workspace, version: Version) -> dict[Path, Ref]:
    """Those above its files, as they last were. A file must not come back in a folder that is less private."""
    above = {folder for file in version.files for folder in file.parents}
    missing = {folder for folder in above if not os.path.lexists(folder)}
    changes = workspace.changes.each_in(workspace.changes_in(workspace.log.everything())) if missing else ()
    return {
        change.path: ref
        for change in changes
        if change.path in missing
        for ref in (change.before, change.after)
        if is_folder(ref)
    }


def _chosen(workspace: Workspace, path: Path, number: int | None) -> Version:
    name = workspace.changes.name(Path(os.path.normpath(path)))
    if not (workspace.trusted or workspace.holds_confined_state):
        raise WorkspaceError("The workspace's file history is someone else's, so nothing was changed. Use --trust.")
    versions = versions_of(workspace, path)
    if not versions:
        raise WorkspaceError(f"This workspace has no version of {name}. `restore` alone lists what undo took away.")
    if number is None and not versions[0].was_taken_away:
        raise WorkspaceError(f"No undo took {name} away. `restore {name} --list` shows the versions that are stored.")
    if number is not None and not 1 <= number <= len(versions):
        raise WorkspaceError(f"The versions of {name} are numbered 1 to {len(versions)}.")
    return versions[(number or 1) - 1]


def _all_versions(workspace: Workspace) -> Iterator[Version]:
    changes = workspace.changes
    for number in workspace.records.newest_first("taken"):
        record = workspace.records.get("taken", number)
        if record:
            origin = f"undone with: {record['text']}" if record["by"] == "undo" else "overwritten by a restore"
            yield Version(record["time"], origin, True, {each.path: each.before for each in changes.each_in([record])})

    entries = workspace.log.everything()
    texts = {entry.id: one_line(entry.message.content, 70) for entry in entries if entry.id == entry.turn}
    present = {entry.id for entry in workspace.log.all()}
    # Format 1 has no record of what an undo took. There it is what the undone turns had made.
    undone = [entry for entry in reversed(entries) if entry.id not in present]
    for entry in undone:
        in_format_1 = [record for record in workspace.changes_in([entry]) if "lost" not in record]
        made = {each.path: each.after for each in changes.each_in(in_format_1)}
        yield Version(entry.time, f"undone with: {texts[entry.turn]}", True, _with_content(made))
    for entry in reversed(entries):
        records = workspace.changes_in([entry])
        found = [*changes.each_in(records), *changes.each_in(records, "earlier")]
        after = _with_content({each.path: each.after for each in found})
        before = _with_content({each.path: each.before for each in found})
        yield Version(entry.time, f"after: {texts[entry.turn]}", False, after)
        yield Version(entry.time, f"before: {texts[entry.turn]}", False, before)


def _with_content(files: dict[Path, Ref]) -> dict[Path, Ref]:
    return {path: ref for path, ref in files.items() if has_content(ref)}
