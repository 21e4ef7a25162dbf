"""Runs the git program so that nothing configured in a repository runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from generalagent.workspace.files.git.snapshot import GitError, GitLayout, Snapshot

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.warnAmbiguousRefs": "false",
    "log.showSignature": "false",
    "i18n.logOutputEncoding": "UTF-8",
}
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}


class Git:
    """The git program, aimed at one git folder. Text goes in and out as file names do, so any bytes survive."""

    def __init__(self, folder: str | Path, cwd: Path, variables: Mapping[str, str] | None = None) -> None:
        self.folder = Path(folder)
        self.cwd = cwd
        self._variables = dict(variables or {})

    def with_variables(self, **variables: str) -> "Git":
        return Git(self.folder, self.cwd, self._variables | variables)

    def run(self, *arguments: str, feed: str | IO[bytes] = "", into: IO[bytes] | None = None) -> str:
        result = self._start(arguments, feed, into)
        if result.returncode:
            lines = os.fsdecode(result.stderr).splitlines() or [f"exit code {result.returncode}"]
            cause = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
            raise GitError(f"git {arguments[0]} failed: {cause.removeprefix('fatal: ').removeprefix('error: ')}")
        return os.fsdecode(result.stdout or b"")

    def ask(self, *arguments: str, feed: str = "") -> str | None:
        """Like `run`, for commands whose failure means no."""
        result = self._start(arguments, feed, None)
        return None if result.returncode else os.fsdecode(result.stdout)

    def _start(
        self, arguments: tuple[str, ...], feed: str | IO[bytes], into: IO[bytes] | None
    ) -> subprocess.CompletedProcess[bytes]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        settings = [f"{name}={value}" for name, value in _SETTINGS.items()]
        try:
            return subprocess.run(
                ["git", "--no-pager", *(word for setting in settings for word in ("-c", setting)), *arguments],
                input=os.fsencode(feed) if isinstance(feed, str) else None,
                stdin=None if isinstance(feed, str) else feed,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=self.cwd,
                env=inherited | _VARIABLES | self._variables | {"GIT_DIR": str(self.folder)},
            )
        except FileNotFoundError:
            raise GitError("the git program is not installed") from None


class Repository:
    """Two ways into the user's repository.

    `real` is for refs alone. Objects and indexes are handled in stand-ins: scratch repositories that share the objects
    but have none of the configuration, and so no filter and no remote to fetch from.
    """

    def __init__(self, layout: GitLayout, snapshot: Snapshot, scratch: Path) -> None:
        self.layout = layout
        self.scratch = scratch
        self.hash_name = hash_name_in(snapshot)
        self.has_reftable = "reftable/tables.list" in snapshot.files
        self.real = Git(layout.own, scratch)
        shallow = Path(layout.common, "shallow")
        self.plain = self.stand_in({"shallow": shallow.read_bytes()} if shallow.is_file() else {})

    def stand_in(self, files: Mapping[str, bytes]) -> Git:
        """A new scratch repository with these files in its git folder, and an empty working tree."""
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        folder = home / "git"
        (folder / "refs").mkdir(parents=True)
        (home / "tree").mkdir()
        config = "[core]\nrepositoryformatversion = 1\n[extensions]\n"
        if self.hash_name != "sha1":
            config += f"objectformat = {self.hash_name}\n"
        if "reftable/tables.list" in files:
            config += "refstorage = reftable\n"
        for name, content in {"HEAD": b"ref: refs/heads/none\n", "config": config.encode(), **files}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        variables = {
            "GIT_OBJECT_DIRECTORY": f"{self.layout.common}/objects",
            "GIT_CONFIG_NOSYSTEM": "1",
            "HOME": str(home),
            "XDG_CONFIG_HOME": str(home),
        }
        return Git(folder, home / "tree", variables)

    def settings_in(self, config: bytes) -> list[str]:
        """Each is a key, then a newline and the value if it has one."""
        output = self.plain.run("config", "--file", "-", "--no-includes", "-z", "--list", feed=os.fsdecode(config))
        return records(output)

    def disable_configured_hooks(self) -> None:
        """Newer git also runs hooks that are defined in the configuration, whatever `core.hooksPath` says."""
        keys = self.real.ask("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$") or ""
        hooks = records(keys)
        variables = {"GIT_CONFIG_COUNT": str(len(hooks))}
        for number, key in enumerate(hooks):
            variables[f"GIT_CONFIG_KEY_{number}"] = key.removesuffix("event") + "enabled"
            variables[f"GIT_CONFIG_VALUE_{number}"] = "false"
        self.real = self.real.with_variables(**variables)


@contextmanager
def opened(layout: GitLayout, snapshot: Snapshot) -> Iterator[Repository]:
    with tempfile.TemporaryDirectory(prefix="generalagent-git-") as scratch:
        yield Repository(layout, snapshot, Path(scratch))


def hash_name_in(snapshot: Snapshot) -> str:
    config = snapshot.files.get("config", b"")
    return "sha256" if re.search(rb'(?im)^\s*objectformat\s*=\s*"?sha256', config) else "sha1"


def records(output: str, end: str = "\0") -> list[str]:
    """Split git's output. `str.splitlines` would also split at characters that a ref's name may hold."""
    return output.split(end)[:-1]


def joined(items: Iterable[str], end: str = "\n") -> str:
    return "".join(item + end for item in items)
