"""The project's dependencies: `requirements.txt`, and the virtualenv that they are installed in."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from generalagent.common.fileio import read_text
from generalagent.runtime.worker_client import users_python
from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.project import Project

_RECORDS = (".dist-info", ".egg-info")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:[\[<>=!~;@(].*)?")


def package_of(requirement: str) -> str | None:
    found = _REQUIREMENT.fullmatch(requirement.partition(" #")[0].strip())
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else None


def python_for(project: Project, settings: Settings) -> list[str]:
    """The project's own Python, if it has one."""
    own = project.folder / ".venv" / "bin" / "python"
    return [str(own)] if own.exists() else users_python(settings.python)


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
        self._file, self._venv = project.folder / "requirements.txt", project.folder / ".venv"

    def requirements(self) -> list[str]:
        return [line.strip() for line in self._project.text(self._file.name).splitlines() if package_of(line)]

    def installed(self) -> dict[str | None, metadata.Distribution]:
        folders = list(self._venv.glob("lib/*/site-packages"))
        records = [path for folder in folders for path in folder.glob("*-info") if path.suffix in _RECORDS]
        distributions = map(_ProjectDistribution, records) if folders else metadata.distributions()
        return {package_of(each.name or ""): each for each in distributions}

    def import_names(self) -> set[str]:
        packages = list(filter(None, map(package_of, self.requirements())))
        installed = self.installed() if packages else {}
        files = (file for package in packages if package in installed for file in installed[package].files or ())
        names = {file.parts[0].partition(".")[0] for file in files if file.suffix in (".py", ".so")}
        return {name for name in names if name.isidentifier()} or {package.replace("-", "_") for package in packages}

    def add(self, requirements: list[str], settings: Settings) -> None:
        """They are recorded only once they are installed."""
        for requirement in requirements:
            if not package_of(requirement) or requirement.endswith((".whl", ".gz", ".zip")):
                raise ProjectError(f"{requirement!r} is not a requirement, such as requests>=2 or name @ URL.")
        self._pip(settings, "install", *requirements)
        self._rewrite(requirements, requirements)

    def remove(self, names: list[str], settings: Settings) -> None:
        for name in names:
            if package_of(name) not in map(package_of, self.requirements()):
                raise ProjectError(f"{name} is not in requirements.txt.")
        if self._venv.exists():
            self._pip(settings, "uninstall", "--yes", *filter(None, map(package_of, names)))
        self._rewrite(names, [])

    def install(self, settings: Settings) -> None:
        if self._file.exists():
            self._pip(settings, "install", "--requirement", str(self._file))

    def _rewrite(self, dropped: list[str], added: list[str]) -> None:
        gone = set(map(package_of, dropped))
        kept = [line for line in self._project.text(self._file.name).splitlines() if package_of(line) not in gone]
        self._project.write(self._file, "".join(f"{line}\n" for line in kept + added))

    def _pip(self, settings: Settings, *arguments: str) -> None:
        python = self._venv / "bin" / "python"
        steps = [] if python.exists() else [[*users_python(settings.python), "-m", "venv", str(self._venv)]]
        environment = settings.secrets().scrub(os.environ)
        for step in [*steps, [str(python), "-m", "pip", "--disable-pip-version-check", *arguments]]:
            if subprocess.call(step, env=environment, cwd=self._project.folder, stdout=sys.stderr):
                raise ProjectError(
                    f"{step[step.index('-m') + 1]} failed, as it says above. requirements.txt is unchanged."
                )
