"""Asks git about a project that may be a stranger's. Nothing in it runs, nothing is written, and time is bounded."""

import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generalagent.common.ignore import repository_top
from generalagent.runtime.exposure import programs_path

_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "DEVELOPER_DIR")
_FILTER_OFF = ("clean=", "smudge=", "process=", "required=false")
_KINDS = {"1": "changed", "u": "in conflict", "?": "untracked"}  # by the first word of a status record


@dataclass(frozen=True)
class GitStatus:
    branch: str
    counts: dict[str, int] | None  # of paths, by what is the matter with them; None if that was not found out


@dataclass(frozen=True)
class GitQueries:
    """Each answer is None if git is missing, fails, or takes more than `seconds`."""

    folder: Path
    top: Path
    seconds: float

    @classmethod
    def around(cls, folder: Path, seconds: float) -> "GitQueries | None":
        """None outside a repository."""
        top = repository_top(folder)
        return cls(folder, top, seconds) if top else None

    def tracks(self, name: str) -> bool | None:
        """Whether a file or anything in a folder is tracked, in any letter case."""
        found = self._ask("ls-files", "-z", "--cached", "--", f":(icase,literal){name}")
        return None if found is None else bool(found)

    def ignored(self, names: Sequence[str]) -> set[str] | None:
        feed = "".join(f"./{name}\0" for name in names)
        found = self._ask("check-ignore", "--no-index", "--stdin", "-z", feed=feed)
        return None if found is None else {name.removeprefix("./") for name in found}

    def status(self) -> GitStatus | None:
        began = time.monotonic()
        records = self._status_records()
        if records is not None:
            heads = [record for record in records if record.startswith("# branch.head ")]
            counts = Counter(_KINDS[record[0]] for record in records if record[0] in _KINDS)
            return GitStatus(heads[0].split(" ", 2)[2], dict(counts)) if heads else None
        is_stuck = time.monotonic() - began > self.seconds * 1.5
        branch = None if is_stuck else self._ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return None if branch is None else GitStatus("".join(branch).strip() or "(detached)", None)

    def _status_records(self) -> list[str] | None:
        """Comparing a file runs its filter, so each is turned off. A submodule has its own, and is left out."""
        keys = self._ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        if keys is None or any("=" in key for key in keys):  # `-c` cannot name such a filter
            return None
        filters = {key.rpartition(".")[0] for key in keys}
        settings = [f"{name}.{setting}" for name in filters for setting in _FILTER_OFF]
        options = ("--no-renames", "--no-ahead-behind", "--ignore-submodules=all", "--untracked-files=normal")
        return self._ask("status", "--porcelain=v2", "--branch", "-z", *options, settings=settings)

    def _ask(self, *arguments: str, feed: str = "", settings: Sequence[str] = ()) -> list[str] | None:
        folders = [
            entry for entry in programs_path().split(os.pathsep) if os.path.isabs(entry) and self._is_outside(entry)
        ]
        path = os.pathsep.join(folders)
        git = shutil.which("git", path=path)
        if git is None or not self._is_outside(git):
            return None
        command = [git, "--no-pager", f"--git-dir={self.top / '.git'}", f"--work-tree={self.top}"]
        for setting in (*_SETTINGS, *settings):
            command += ["-c", setting]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            result = subprocess.run(
                [*command, *arguments],
                input=os.fsencode(feed),
                capture_output=True,
                cwd=self.folder,
                env={**inherited, **_VARIABLES, "PATH": path},
                timeout=self.seconds,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        has_answered = result.returncode in (0, 1)  # 1 means that nothing matched
        return list(filter(None, os.fsdecode(result.stdout).split("\0"))) if has_answered else None

    def _is_outside(self, path: str) -> bool:
        return not Path(os.path.realpath(path)).is_relative_to(self.top)
