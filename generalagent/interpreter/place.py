"""What the model is told of where it works: the folder, its files, git, and the limits on an action."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from generalagent.common.credentials import is_in_credential_store
from generalagent.common.ignore import Ignores, is_private
from generalagent.common.text import listed
from generalagent.interpreter.session import Session
from generalagent.runtime.capture import RESULT_LIMIT
from generalagent.runtime.git_queries import GitQueries

_SECONDS_FOR_GIT = 0.25
_MOST_ENTRIES = 1_000  # that are looked at
_MOST_NAMES = 30
_LONGEST_NAME = 60
_LONGEST_PATH = 1_000


def describe_folder(folder: Path, project: Path, workspace: Path | None) -> list[str]:
    git = GitQueries.around(folder, _SECONDS_FOR_GIT)
    lines = [f"Folder: {_quoted(str(folder), _LONGEST_PATH)}"]
    if _may_be_listed(folder, project):
        lines.append(f"In it: {_listing(folder, git, workspace)}")
    lines.append(f"Git: {_git_state(git)}")
    return lines


def describe_limits(session: Session) -> str:
    return (
        f"An action's time limit is {session.settings.timeout:g} s. Its output is cut to {RESULT_LIMIT:,} characters."
    )


def _may_be_listed(folder: Path, project: Path) -> bool:
    """Only the project's top, and not if that is the home folder or a place for keys."""
    holds_home = Path.home().resolve().is_relative_to(folder)
    return folder == project and not holds_home and not is_in_credential_store(str(folder))


def _listing(folder: Path, git: GitQueries | None, workspace: Path | None) -> str:
    try:
        with os.scandir(folder) as scan:
            entries = list(islice(scan, _MOST_ENTRIES))
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        names = [name for name in sorted(is_folder) if not is_private(name)]
        ignored = _ignored(folder, names, git)
    except OSError:
        return "unknown"
    if workspace and workspace.parent == folder:
        ignored.add(workspace.name)
    shown = [_quoted(name + "/" * is_folder[name], _LONGEST_NAME) for name in names if name not in ignored]
    if len(entries) == _MOST_ENTRIES:
        return f"{_MOST_ENTRIES:,} entries or more, such as {', '.join(shown[:_MOST_NAMES]) or 'ignored ones'}"
    return listed(shown, _MOST_NAMES) or "nothing, besides what is hidden or ignored"


def _ignored(folder: Path, names: Sequence[str], git: GitQueries | None) -> set[str]:
    """Git answers in a small part of the time that loading our own matcher takes."""
    if not names:
        return set()
    if git:
        found = git.ignored(names)
        if found is None:
            raise OSError("git did not say what it ignores")
        return found
    ignores = Ignores().within(str(folder))
    return {name for name in names if ignores.match(str(folder / name), os.path.isdir(folder / name))}


def _git_state(git: GitQueries | None) -> str:
    if git is None:
        return "not a repository"
    status = git.status()
    if status is None:
        return "a repository, in an unknown state"
    branch = "no branch" if status.branch == "(detached)" else f"branch {_quoted(status.branch, _LONGEST_NAME * 2)}"
    if status.counts is None:
        return f"{branch}, changes unknown"
    changes = ", ".join(f"{count:,} {kind}" for kind, count in sorted(status.counts.items()))
    return f"{branch}, {changes or 'clean'}"


def _quoted(name: str, longest: int) -> str:
    """As a Python string, in which newlines and escapes are spelt out."""
    literal = repr(name)
    return literal if len(literal) <= longest else f"{literal[:longest]}…{literal[0]}"
