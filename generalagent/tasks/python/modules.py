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
from generalagent.runtime.pythons import find_python
from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.language import ExportedDependencies
from generalagent.tasks.project import URL_WITH_PASSWORD, Project
from generalagent.tasks.python.language import own_python

_RECORDS = (".dist-info", ".egg-info")
_LOCAL_REQUIREMENT = ("-r", "-c", "-e", "--requirement", "--constraint", "--editable", "./", "../", "/")
_ARCHIVES = (".whl", ".gz", ".zip")
# From the version on, pip's files allow more than the standard does: ${NAME}, --hash, a backslash, a comment.
_VERSION_OR_COMMENT = re.compile(r"[<>=!~;(]| #")
_IMPORT = re.compile(r"(?:^|;)[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)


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
    def __init__(self, project: Project, settings: Settings | None = None) -> None:
        self._project = project
        self._settings = settings or Settings()
        self._file = project.folder / "requirements.txt"
        self._venv = project.folder / ".venv"

    def requirements(self) -> list[str]:
        """List the lines that name a package."""
        return [line.strip() for line in self._lines() if package_of(line)]

    def installed(self) -> dict[str, metadata.Distribution]:
        """Find the packages in the project's virtualenv, or else in the Python that runs its tasks."""
        environment = self._venv if self._venv.exists() else self._other_environment()
        folders = list(environment.glob("lib/*/site-packages")) if environment else []
        distributions: Iterable[metadata.Distribution]
        if folders:
            records = [path for folder in folders for path in folder.glob("*-info") if path.suffix in _RECORDS]
            distributions = map(_ProjectDistribution, records)
        else:
            distributions = metadata.distributions()
        return {canonicalize_name(each.name or ""): each for each in distributions}

    def versions(self) -> dict[str, str | None]:
        installed: dict[str | None, str] = {name: each.version for name, each in self.installed().items()}
        return {requirement: installed.get(package_of(requirement)) for requirement in self.requirements()}

    def import_names(self) -> set[str]:
        """Give the names that the requirements are imported by. That of one which is not installed is guessed."""
        packages = _packages_of(self._lines())
        if not packages:
            return set()
        installed = self.installed()
        names: set[str] = set()
        for package in packages:
            if package in installed:
                names |= _top_level_names(installed[package])
            else:
                names.add(package.replace("-", "_"))
        return names

    def unlisted(self, text: str) -> dict[str, str]:
        wanted = _imported_in(text) - sys.stdlib_module_names - self.import_names() - {"generalagent"}
        if not wanted:
            return {}
        ours = {canonicalize_name(each.name or ""): each for each in metadata.distributions()}
        found = {}
        for package, distribution in (ours | self.installed()).items():
            for name in wanted & _top_level_names(distribution):
                found[name] = f"{package}>={distribution.version.partition('+')[0]}"
        return found

    def adopt(self, requirements: list[str]) -> None:
        """Nothing is downloaded if the Python that runs the tasks has them all."""
        if self.installed().keys() >= set(_packages_of(requirements)):
            self._rewrite(dropped=requirements, added=requirements)
        else:
            self.add(requirements)

    def add(self, requirements: list[str]) -> None:
        """Install packages. They are recorded only once they are installed."""
        for requirement in requirements:
            if not package_of(requirement) or requirement.endswith(_ARCHIVES):
                raise ProjectError(f"{requirement!r} is not a requirement, such as requests>=2 or name @ URL.")
        if self.requirements() and not own_python(self._project).exists():
            self.install()  # a new virtualenv lacks what tasks have had from another Python
        self._pip("install", *requirements)
        self._rewrite(dropped=requirements, added=requirements)

    def remove(self, names: list[str]) -> None:
        required = _packages_of(self._lines())
        for name in names:
            if package_of(name) not in required:
                raise ProjectError(f"{name} is not in requirements.txt.")
        if self._venv.exists():
            self._pip("uninstall", "--yes", *_packages_of(names))
        self._rewrite(dropped=names, added=[])

    def install(self) -> None:
        if self._file.exists():
            self._pip("install", "--requirement", str(self._file))

    def for_export(self) -> ExportedDependencies:
        """Give the lines of the project's requirements.txt, unless one would leak or break in an export."""
        lines = self._lines()
        if any(URL_WITH_PASSWORD.search(line) for line in lines):
            raise ProjectError("requirements.txt has a password in a URL. Write it as ${NAME}, which pip fills in.")
        for line in lines:
            if line.startswith(_LOCAL_REQUIREMENT):
                raise ProjectError(f"requirements.txt names a local file, which an export would lack: {line}")
        if any(package_of(line) == "generalagent" for line in lines):
            raise ProjectError(
                "requirements.txt names generalagent, which on PyPI is someone else's package. Remove it."
            )
        return ExportedDependencies(requirements=lines)

    def _other_environment(self) -> Path | None:
        python = find_python(self._settings.python)
        return None if python.command == (sys.executable,) else python.environment

    def _lines(self) -> list[str]:
        return self._project.text(self._file.name).splitlines()

    def _rewrite(self, dropped: list[str], added: list[str]) -> None:
        gone = _packages_of(dropped)
        kept = [line for line in self._lines() if package_of(line) not in gone]
        self._project.write(self._file, "".join(f"{line}\n" for line in kept + added))

    def _pip(self, *arguments: str) -> None:
        """Run pip in the project's virtualenv, which is made if there is none."""
        python = own_python(self._project)
        if not python.exists():
            self._run_module(list(find_python(self._settings.python).command), "venv", [str(self._venv)])
        self._run_module([str(python)], "pip", ["--disable-pip-version-check", *arguments])

    def _run_module(self, python: list[str], module: str, arguments: list[str]) -> None:
        command = [*python, "-m", module, *arguments]
        environment = self._settings.secrets().scrub(os.environ)
        status = subprocess.call(command, env=environment, cwd=self._project.folder, stdout=sys.stderr)
        if status != 0:
            raise ProjectError(f"{module} failed, as it says above. requirements.txt is unchanged.")


def _imported_in(text: str) -> set[str]:
    """Find the top-level names that are imported, in text that need not be all code."""
    names = set()
    for package, modules in _IMPORT.findall(text):
        for module in (package or modules).split(","):
            names.update(re.findall(r"\w+", module)[:1])
    return names


def _top_level_names(distribution: metadata.Distribution) -> set[str]:
    code_files = [file for file in distribution.files or () if file.suffix in (".py", ".so")]
    names = {file.parts[0].partition(".")[0] for file in code_files}
    return {name for name in names if name.isidentifier()}
