"""What an undo, a redo, a rewind or a restore did, in words for the user."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from generalagent.common.text import counted, listed, one_line

if TYPE_CHECKING:  # the chat imports this file as it starts
    from generalagent.workspace.moving import Moved
    from generalagent.workspace.restoring import Restored, Version

_HEADINGS = {"undo": "Undone", "redo": "Redone", "rewind": "Back at the end of"}


def describe_move(moved: Moved | None, verb: str) -> str:
    if moved is None:
        return f"There is nothing to {verb}."
    lines = [f"{_HEADINGS[verb]}: {one_line(moved.text, 70)}"]
    put_back = sorted(set(moved.files) - set(moved.removed))
    if put_back:
        lines.append(f"Put back: {listed(put_back, 30)}")
    if moved.removed:
        copy = f"copies are in {moved.rescued}" if moved.rescued else "a copy stays in the workspace's history"
        lines.append(f"Removed ({copy}): {listed(moved.removed, 30)}")
    lines += _kept(moved.reasons, "Kept")
    if moved.git:
        lines.append(f"Git: {'; '.join(moved.git)}")
    if moved.git_kept:
        lines.append(f"Left alone in git: {'; '.join(moved.git_kept)}")
    if moved.gone_repositories:
        places = listed(["the project's folder" if name == "." else name for name in moved.gone_repositories], 30)
        lines.append(f"The git repository in {places} is gone from there, and undo cannot put it back.")
    if moved.outside:
        names = listed(moved.outside, 30)
        lines.append(f"Beyond its reach (rebuildable, oversized, moved in, private or a repository): {names}")
    if moved.has_gaps:
        lines.append("The file history of some turns since then is no longer kept, so their changes to files stay.")
    if moved.earlier:
        lines.append(f"Not undone, but `restore PATH --list` has the version from before: {listed(moved.earlier, 30)}")
    if moved.dropped:
        commands = listed([one_line(text, 40) for text in moved.dropped], 10)
        lines.append(f"No longer in the conversation or the shell's state: {commands}")
    if moved.acted and verb == "undo":
        lines.append("Anything done in other folders or over the network stays done.")
    return "\n".join(lines)


def describe_restore(restored: Restored) -> str:
    lines = []
    if restored.files:
        lines.append(f"Restored ({restored.origin}): {listed(restored.files, 30)}")
    if restored.overwritten:
        lines.append("What was there is saved. To have it back, restore again.")
    lines += _kept(restored.reasons, "Not restored")
    return "\n".join(lines) or f"It already is that version ({restored.origin})."


def describe_version(version: Version) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(version.time))
    count = f" ({counted(len(version.files), 'file')})" if len(version.files) > 1 else ""
    return f"{when}  {version.origin}{count}"


def describe_versions(versions: Sequence[Version]) -> str:
    lines = [f"{number:>3}  {describe_version(version)}" for number, version in enumerate(versions, 1)]
    return "\n".join(lines) or "No version of it is stored."


def describe_taken(names: list[str]) -> str:
    return f"These can be restored: {listed(names, 200)}" if names else "No undo has taken a file away."


def _kept(reasons: Mapping[str, str], heading: str) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, why in reasons.items():
        names.setdefault(why, []).append(name)
    return [f"{heading}, because {why}: {listed(names[why], 100)}" for why in names]
