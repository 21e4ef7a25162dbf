"""Undoes or redoes what a turn changed in a repository."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from generalagent.workspace.files.git.phrases import printable
from generalagent.workspace.files.git.snapshot import GitError


class GitMoved(NamedTuple):
    """Short phrases for the user."""

    done: list[str]
    kept: list[str]


def move(top: Path, changes: Sequence[dict[str, Any]], backwards: bool, store: Path) -> GitMoved:
    """Undo a turn's changes, given in the order in which they were made, or redo them.

    Objects that this makes unreachable are kept in `store`. Repeating a call does no harm, and finishes a move that was
    cut short. What cannot be done is named in the result and not raised.
    """
    from generalagent.workspace.files.git.journey import join
    from generalagent.workspace.files.git.travelling import travel

    done: list[str] = []
    kept = [f"git's state ({change['problem']})" for change in changes if "problem" in change]
    recorded = [change for change in changes if "problem" not in change]
    if recorded:
        reason = "generalagent: undo" if backwards else "generalagent: redo"
        try:
            travel(top, join(recorded, backwards), reason, store, done, kept)
        except (GitError, OSError) as error:
            what = "the rest of git's state" if done else "git's state"
            kept.append(f"{what} ({error})")
    return GitMoved([printable(phrase) for phrase in done], [printable(phrase) for phrase in dict.fromkeys(kept)])


def touched_paths(change: dict[str, Any]) -> list[str]:
    """The working files that git itself rewrote, as in a switch, a merge or a stash, relative to the top."""
    return list(change.get("rewritten", []))
