"""The project's dependencies: `package.json` and its lock, and the `node_modules` that npm installs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from generalagent.common.fileio import cause
from generalagent.common.text import listed, printable
from generalagent.settings import Settings
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.javascript.language import MANIFEST, NEW_MANIFEST
from generalagent.tasks.javascript.node import find_node
from generalagent.tasks.javascript.syntax import imports_in, package_of, parse_leniently
from generalagent.tasks.language import ExportedDependencies
from generalagent.tasks.project import URL_WITH_PASSWORD, Project

_LOCK = "package-lock.json"
_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_FROM_REGISTRY = re.compile(
    rf"{_NAME.pattern}(@(npm:{_NAME.pattern}@?)?[\w^~<>=*][\w.^~<>=*|+ -]*|@npm:{_NAME.pattern})?"
)
_SECTIONS = ("dependencies", "optionalDependencies", "devDependencies")
_LOCAL = ("file:", "link:", "workspace:", ".", "/", "~/")
_QUIETLY = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")


class Packages:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings

    def import_names(self) -> set[str]:
        return set(self._required())

    def versions(self) -> dict[str, str | None]:
        return {f"{name}@{wanted}": self._version_of(name) for name, wanted in self._required().items()}

    def unlisted(self, text: str) -> dict[str, str]:
        code = re.sub(r"^\s*```.*", ";", text, flags=re.MULTILINE)  # a fence would start a template string
        imported = {package_of(specifier) for _, specifier in imports_in(parse_leniently(code)) if specifier}
        versions = {name: self._version_of(name) for name in imported - self.import_names()}
        return {name: f"{name}@^{version}" for name, version in versions.items() if version}

    def adopt(self, requirements: list[str]) -> None:
        self.add(requirements)

    def add(self, requirements: list[str]) -> None:
        """Install packages. npm records them only once they are installed."""
        self._npm("install", "--save", "--save-prod", "--", *map(_checked, requirements))
        self._name_scripts()

    def remove(self, names: list[str]) -> None:
        for name in names:
            if name not in self._required() or not _NAME.fullmatch(name):
                raise ProjectError(f"{name} is not in {MANIFEST}.")
        self._npm("uninstall", "--save", "--", *names)

    def install(self) -> None:
        self._npm("install")
        self._name_scripts()

    def for_export(self) -> ExportedDependencies:
        """Give the manifest and the lock, unless one would leak or break in an export."""
        for name, wanted in self._required().items():
            if wanted.startswith(_LOCAL):
                raise ProjectError(f"{MANIFEST} names a local file, which an export would lack: {name}@{wanted}")
        lock = self._read(_LOCK) or {"lockfileVersion": 3, "requires": True, "packages": {"": {}}}
        locked = _section(_section(lock, "packages"), "")
        manifest = self._read(MANIFEST) or json.loads(NEW_MANIFEST)
        if any(_section(manifest, name) != _section(locked, name) for name in _SECTIONS):
            raise ProjectError(f"{_LOCK} is missing or behind {MANIFEST}. Run: generalagent module install")
        files = {MANIFEST: manifest, _LOCK: lock}
        texts = {name: json.dumps(content, indent=2, ensure_ascii=False) + "\n" for name, content in files.items()}
        for name, text in texts.items():
            if URL_WITH_PASSWORD.search(text):
                raise ProjectError(f"{name} has a password in a URL. Keep it in .npmrc, which is not exported.")
        return ExportedDependencies(files=texts)

    def _required(self) -> dict[str, str]:
        manifest = self._read(MANIFEST)
        required = _section(manifest, "dependencies") | _section(manifest, "optionalDependencies")
        return {name: str(wanted) for name, wanted in required.items()}

    def _version_of(self, name: str) -> str | None:
        return self._read(f"node_modules/{name}/{MANIFEST}").get("version") if _NAME.fullmatch(name) else None

    def _read(self, name: str) -> dict[str, Any]:
        """Read a JSON file of the project's. A missing one is empty."""
        try:
            content = json.loads(self._project.text(name) or "{}")
        except (ValueError, RecursionError) as error:
            raise ProjectError(f"{name} is not valid JSON: {error}.") from None
        if not isinstance(content, dict):
            raise ProjectError(f"{name} must hold an object.")
        return content

    def _name_scripts(self) -> None:
        packages = _section(self._read(_LOCK), "packages")
        scripted = [path for path in packages if path and _section(packages, path).get("hasInstallScript")]
        names = [path.rpartition("node_modules/")[2] for path in scripted]
        if names:
            notice = f"The install scripts of {listed(names)} were not run. If one is needed: npm rebuild NAME"
            print(printable(notice), file=sys.stderr)

    def _npm(self, verb: str, *arguments: str) -> None:
        """Run the npm that comes with the chosen Node, or else the one on PATH."""
        folder = self._project.folder
        environment = self._settings.secrets().scrub(os.environ)
        beside_node = os.path.dirname(find_node(self._settings)[0])
        environment["PATH"] = os.pathsep.join([beside_node, environment.get("PATH", os.defpath)])
        npm = shutil.which("npm", path=environment["PATH"])
        if npm is None:
            raise ProjectError(f"There is no npm in {beside_node} or on PATH. Install it to manage modules.")
        if not (folder / MANIFEST).exists():
            self._project.write(folder / MANIFEST, NEW_MANIFEST)
        command = [npm, verb, f"--prefix={folder}", *_QUIETLY, *arguments]
        try:
            status = subprocess.call(command, env=environment, cwd=folder, stdout=sys.stderr)
        except OSError as error:
            raise ProjectError(f"Cannot start {npm}: {cause(error)}.") from error
        if status != 0:
            raise ProjectError(f"npm failed, as it says above. {MANIFEST} is unchanged.")


def _checked(requirement: str) -> str:
    """Give what npm is to install. It would run the scripts of a git repository or a folder, whatever it is told."""
    path = Path(requirement.removeprefix("file:"))
    if requirement.endswith((".tgz", ".tar.gz")) and not requirement.startswith("-") and path.is_file():
        return str(path.resolve())
    if not _FROM_REGISTRY.fullmatch(requirement):
        raise ProjectError(f"{requirement!r} is not a package, such as dayjs, dayjs@1 or a .tgz file.")
    return requirement


def _section(content: dict[str, Any], name: str) -> dict[str, Any]:
    section = content.get(name)
    return section if isinstance(section, dict) else {}
