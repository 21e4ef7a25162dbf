"""Exports a project as a standalone agent, with a copy of this package and no secret."""

import os
import shutil
import tempfile
from importlib import metadata
from pathlib import Path

from generalagent import prompts
from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.common.ignore import is_private
from generalagent.common.masking import Secrets
from generalagent.settings import Settings
from generalagent.tasks import SETTINGS
from generalagent.tasks.errors import ProjectError
from generalagent.tasks.modules import Modules, package_of
from generalagent.tasks.project import TEMPLATES, URL_WITH_PASSWORD, Project

_FOLDERS = ("functions", "libs", "tasks", "code", "data")
_FILES = (SETTINGS, "instructions.txt", "examples.txt")


def export(project: Project, target: Path, settings: Settings) -> list[str]:
    """Gives the files that were left out. Nothing is written unless all of it can be."""
    target = target.resolve()
    if any(target.is_relative_to(project.folder / name) for name in _FOLDERS):
        raise ProjectError(f"{target} lies in a folder that would be exported. Choose another place.")
    if target.exists() and any(target.iterdir()):
        raise ProjectError(f"{target} is not empty. Remove it, or choose another place.")
    project.catalogue().whole()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as folder:
            draft = Path(folder, "export")
            left_out = _copy_project(project, draft)
            _add_instructions(project, draft)
            _refuse_secrets(draft, settings.secrets(), project.secrets())
            shutil.copytree(
                Path(__file__).parents[1], draft / "generalagent", ignore=shutil.ignore_patterns("__pycache__")
            )
            draft.replace(target)
    except OSError as error:
        raise ProjectError(f"Cannot export to {target}: {cause(error)}.") from error
    return left_out


def _copy_project(project: Project, draft: Path) -> list[str]:
    left_out: list[str] = []

    def is_unwanted(path: Path) -> bool:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(project.folder) or not (real.is_file() or (real.is_dir() and real == path)):
            return True
        # Code may well be named after passwords. Its content is checked like everything else's.
        is_code = real.relative_to(project.folder).parts[0] != "data" and (
            real.is_dir() or real.suffix in (".py", ".txt")
        )
        return any(name.startswith(".") or (is_private(name) and not is_code) for name in (path.name, real.name))

    def unwanted(folder: str, names: list[str]) -> list[str]:
        found = [name for name in names if is_unwanted(Path(folder, name))]
        left_out.extend(str(Path(folder, name).relative_to(project.folder)) for name in found if name != ".gitkeep")
        return [*found, "__pycache__"]

    draft.mkdir()
    present = [name for name in (*_FOLDERS, *_FILES) if (project.folder / name).exists()]
    for name in set(present) - set(unwanted(str(project.folder), present)):
        if name in _FOLDERS:
            shutil.copytree(project.folder / name, draft / name, ignore=unwanted, copy_function=_copy_file)
        else:
            _copy_file(project.folder / name, draft / name)
    return sorted(left_out)


def _copy_file(source: str | Path, target: str | Path) -> None:
    with access.open_stream(Path(source)) as original, open(target, "wb") as copy:
        shutil.copyfileobj(original, copy)
    shutil.copystat(source, target)


def _add_instructions(project: Project, draft: Path) -> None:
    theirs = project.text("requirements.txt").splitlines()
    if any(map(URL_WITH_PASSWORD.search, theirs)):
        raise ProjectError("requirements.txt has a password in a URL. Write it as ${NAME}, which pip fills in.")
    if included := next((line for line in theirs if line.startswith(("-r", "-c", "-e", "./", "../", "/"))), None):
        raise ProjectError(f"requirements.txt names a local file, which an export would lack: {included}")
    if "generalagent" in map(package_of, Modules(project).requirements()):
        raise ProjectError("requirements.txt names generalagent, which on PyPI is someone else's package. Remove it.")
    tasks = {name: project.runnable(name).parameters.text for name in project.names() if project.code(name)}
    readme = prompts.template((TEMPLATES / "README.md.j2").read_text()).render(name=project.folder.name, tasks=tasks)
    files = {
        "requirements.txt": ["# The agent's runtime", *_runtime_requirements(), "", "# The project's own", *theirs],
        "README.md": [readme],
        ".env.example": [f"{name}=" for name in project.environment()],
        **{name: [".env", ".venv/", "logs/", "general_agent_data*/"] for name in (".gitignore", ".dockerignore")},
    }
    for name, lines in files.items():
        (draft / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    shutil.copy(TEMPLATES / "Dockerfile", draft)
    shutil.copy(TEMPLATES / "main.py.txt", draft / "main.py")


def _runtime_requirements() -> list[str]:
    try:
        declared = [line.partition(";") for line in metadata.requires("generalagent") or ()]
    except metadata.PackageNotFoundError:
        raise ProjectError("This is an export already. To make another, copy its folder.") from None
    return [requirement.strip() for requirement, _, marker in declared if not marker or "serve" in marker]


def _refuse_secrets(draft: Path, keys: Secrets, environment: dict[str, str]) -> None:
    secrets = dict.fromkeys(keys.keys, "one of your API keys")
    secrets |= {value: f"the value of {name} from .env" for name, value in environment.items()}
    for path in filter(Path.is_file, draft.rglob("*")) if secrets else ():
        with path.open("rb") as file:
            window = b""
            while chunk := file.read(1 << 20):
                window = window[-10_000:] + chunk
                if held := next((label for value, label in secrets.items() if value.encode() in window), None):
                    raise ProjectError(f"{path.relative_to(draft)} holds {held}, so nothing was exported.")
