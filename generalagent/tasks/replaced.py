"""`.replaced/`, where a task's code goes when it is compiled anew, restored over or removed."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from generalagent.common import access
from generalagent.common.fileio import cause, read_text, write_atomically
from generalagent.tasks.errors import NoSuchTaskError, ProjectError


@dataclass(frozen=True)
class Version:
    number: int
    path: Path

    @property
    def text(self) -> str:
        return read_text(self.path)

    @property
    def description(self) -> str:
        """The task's description at the time when this code was replaced."""
        path = self.path.with_suffix(".txt")
        return read_text(path) if path.is_file() else ""

    @property
    def time(self) -> str:
        moment = datetime.datetime.fromtimestamp(self.path.stat().st_mtime)
        return moment.astimezone().isoformat(timespec="seconds")


class ReplacedCode:
    def __init__(self, project_folder: Path, suffix: str) -> None:
        self._folder = project_folder / ".replaced"
        self._suffix = suffix

    def versions(self, name: str) -> list[Version]:
        """List them, the oldest first."""
        paths = (self._folder / name).glob(f"*{self._suffix}")
        versions = [Version(int(path.stem), path) for path in paths if path.stem.isdecimal()]
        return sorted(versions, key=lambda version: version.number)

    def find(self, name: str, number: int | None) -> Version:
        for version in reversed(self.versions(name)):
            if number in (None, version.number):
                return version
        which = "replaced code" if number is None else f"version {number}"
        raise NoSuchTaskError(f"The task {name} has no {which}. See: generalagent task history {name}")

    def add(self, name: str, code: Path, description: str) -> None:
        """Keep a copy. Raise if it cannot be kept, so that the code is not replaced."""
        number = 1 + max((version.number for version in self.versions(name)), default=0)
        path = self._folder / name / f"{number}{self._suffix}"
        try:
            write_atomically(self._folder / ".gitignore", b"*\n")
            write_atomically(path.with_suffix(".txt"), description.encode(errors="replace"))
            write_atomically(path, access.read_bytes(code))
        except OSError as error:
            raise ProjectError(f"Cannot keep a copy of {code.name} in {path.parent}: {cause(error)}.") from error
