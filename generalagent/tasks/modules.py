"""The project's dependencies: `requirements.txt`, and the virtualenv that they are installed in."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from generalagent.common.fileio import read_text
from generalagent.runtime.worker_client import users_python
from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.project import Project

_RECORDS = (".dist-info", ".egg-info")
_ARCHIVES = (".whl", ".gz", ".zip")
# From the version on, pip's files allow more than the standard does: ${NAME}, --hash, a backslash, a comment.
_VERSION_OR_COMMENT = re.compile(r"[<>=!~;(]| #")


def package_of(line: str) -> str | None:
    """Give the normalised name of the package that a line of requirements.txt asks for, if it names one."""
    start = _VERSION_OR_COMMENT.split(line)[0]
    try:
        requirement = Requirement(start.strip())
    except InvalidRequirement:
        return None
    return canonicalize_name(requirement.name)


def _packages_of(lines: Iterable[str]) -> list[str]:
    packages = [package_of(line) for line in lines]
    return [package for package in packages if package]


class _ProjectDistribution(metadata.PathDistribution):
    """A package in the project's `.venv`, whose files the host must not open."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._folder = folder

    def read_text(self, filename: str | os.PathLike[str]) -> str | None:
        path = self._folder / filename
        return read_text(path) if path.is_file() else None


class Modules:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._file = project.folder / "requirements.txt"
        self._venv = project.folder / ".venv"

    def requirements(self) -> list[str]:
        """List the lines that name a package."""
        return [line.strip() for line in self._lines() if package_of(line)]

    def installed(self) -> dict[str, metadata.Distribution]:
        """Find the packages in the project's virtualenv, or in ours if it has none."""
        folders = list(self._venv.glob("lib/*/site-packages"))
        distributions: Iterable[metadata.Distribution]
        if folders:
            records = [path for folder in folders for path in folder.glob("*-info") if path.suffix in _RECORDS]
            distributions = map(_ProjectDistribution, records)
        else:
            distributions = metadata.distributions()
        return {canonicalize_name(each.name or ""): each for each in distributions}

    def import_names(self) -> set[str]:
        """Give the names that the requirements are imported by. If none is installed, guess them."""
        packages = _packages_of(self._lines())
        if not packages:
            return set()
        installed = self.installed()
        names: set[str] = set()
        for package in packages:
            if package in installed:
                names |= _top_level_names(installed[package])
        return names or {package.replace("-", "_") for package in packages}

    def add(self, requirements: list[str], settings: Settings) -> None:
        """Install packages. They are recorded only once they are installed."""
        for requirement in requirements:
            if not package_of(requirement) or requirement.endswith(_ARCHIVES):
                raise ProjectError(f"{requirement!r} is not a requirement, such as requests>=2 or name @ URL.")
        self._pip(settings, "install", *requirements)
        self._rewrite(dropped=requirements, added=requirements)

    def remove(self, names: list[str], settings: Settings) -> None:
        required = _packages_of(self._lines())
        for name in names:
            if package_of(name) not in required:
                raise ProjectError(f"{name} is not in requirements.txt.")
        if self._venv.exists():
            self._pip(settings, "uninstall", "--yes", *_packages_of(names))
        self._rewrite(dropped=names, added=[])

    def install(self, settings: Settings) -> None:
        if self._file.exists():
            self._pip(settings, "install", "--requirement", str(self._file))

    def _lines(self) -> list[str]:
        return self._project.text(self._file.name).splitlines()

    def _rewrite(self, dropped: list[str], added: list[str]) -> None:
        gone = _packages_of(dropped)
        kept = [line for line in self._lines() if package_of(line) not in gone]
        self._project.write(self._file, "".join(f"{line}\n" for line in kept + added))

    def _pip(self, settings: Settings, *arguments: str) -> None:
        """Run pip in the project's virtualenv, which is made if there is none."""
        python = self._project.own_python
        if not python.exists():
            self._run_module(users_python(settings.python), "venv", [str(self._venv)], settings)
        self._run_module([str(python)], "pip", ["--disable-pip-version-check", *arguments], settings)

    def _run_module(self, python: list[str], module: str, arguments: list[str], settings: Settings) -> None:
        command = [*python, "-m", module, *arguments]
        environment = settings.secrets().scrub(os.environ)
        status = subprocess.call(command, env=environment, cwd=self._project.folder, stdout=sys.stderr)
        if status != 0:
            raise ProjectError(f"{module} failed, as it says above. requirements.txt is unchanged.")


def _top_level_names(distribution: metadata.Distribution) -> set[str]:
    code_files = [file for file in distribution.files or () if file.suffix in (".py", ".so")]
    names = {file.parts[0].partition(".")[0] for file in code_files}
    return {name for name in names if name.isidentifier()}
