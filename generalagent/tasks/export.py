"""Exports a project as a standalone agent, with a copy of this package and no secret."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from generalagent import prompts
from generalagent.common import access
from generalagent.common.fileio import cause
from generalagent.common.ignore import Bounds, Ignores, is_private
from generalagent.common.masking import Secrets
from generalagent.common.masking.shapes import url_passwords
from generalagent.common.masking.variables import Naming, is_distinctive, naming
from generalagent.common.text import listed
from generalagent.settings import Settings
from generalagent.tasks import SETTINGS
from generalagent.tasks.errors import ProjectError, StaleTaskError
from generalagent.tasks.lambda_export import add_lambda_files
from generalagent.tasks.project import FOLDERS, TEMPLATES, Project

_PACKAGE = Path(__file__).parents[1]
_FILES = (SETTINGS, "instructions.txt", "examples.txt")
_IGNORED = (".env", ".venv/", "logs/", "general_agent_data*/")
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")
_CHUNK = 1 << 20
_OVERLAP = 10_000  # bytes of one chunk that are searched again with the next, for a secret that lies across both


def export(project: Project, target: Path, settings: Settings, for_lambda: bool = False) -> list[str]:
    """Export the project, and list the files that were left out. Nothing is written unless all of it can be."""
    target = target.resolve()
    if any(target.is_relative_to(project.folder / name) for name in FOLDERS):
        raise ProjectError(f"{target} lies in a folder that would be exported. Choose another place.")
    if target.exists() and any(target.iterdir()):
        raise ProjectError(f"{target} is not empty. Remove it, or choose another place.")
    project.catalogue().whole()
    _refuse_stale(project)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as folder:
            draft = Path(folder, "export")
            left_out = _copy_project(project, draft)
            _renew_hashes(Project(draft), left_out)
            _add_instructions(project, draft, settings)
            if for_lambda:
                add_lambda_files(project, draft)
            _refuse_secrets(draft, settings.secrets(), project.secrets())
            shutil.copytree(_PACKAGE, draft / "generalagent", ignore=shutil.ignore_patterns("__pycache__"))
            draft.replace(target)
    except OSError as error:
        raise ProjectError(f"Cannot export to {target}: {cause(error)}.") from error
    return left_out


def _stale(project: Project) -> list[str]:
    return [name for name in project.stale_names() if project.code(name)]


def _refuse_stale(project: Project) -> None:
    stale = [f"{name} ({project.why_stale(name)})" for name in _stale(project)]
    if stale:
        raise StaleTaskError(
            f"Nothing was exported, as these tasks are stale: {listed(stale)}. Run `generalagent task migrate`, "
            "or `generalagent task keep NAME` for one whose code is still right."
        )


def _renew_hashes(copy: Project, left_out: list[str]) -> None:
    """Store hashes that match wherever the export runs: older ones depend on the version of Python."""
    stale = _stale(copy)
    if stale:
        raise ProjectError(
            f"Nothing was exported, as {listed(stale)} would lack a function. Left out were: {listed(left_out, 30)}."
        )
    for name in copy.names():
        code = copy.code(name)
        if code and code.origin:
            copy.keep(name)


def _copy_project(project: Project, draft: Path) -> list[str]:
    """Copy the project's own files, and list those that were left out."""
    left_out: list[str] = []
    bounds = _bounds_of(project.folder)

    def unwanted(folder: str, names: list[str]) -> list[str]:
        found = [name for name in names if _is_unwanted(Path(folder, name), project, bounds)]
        for name in found:
            if name not in (".gitkeep", "__pycache__"):
                left_out.append(str(Path(folder, name).relative_to(project.folder)))
        return [*found, "__pycache__"]

    draft.mkdir()
    present = [name for name in (*FOLDERS, *_FILES) if (project.folder / name).exists()]
    skipped = unwanted(str(project.folder), present)
    for name in present:
        if name in skipped:
            continue
        if name in FOLDERS:
            shutil.copytree(project.folder / name, draft / name, ignore=unwanted, copy_function=_copy_file)
        else:
            _copy_file(project.folder / name, draft / name)
    return sorted(left_out)


def _bounds_of(root: Path) -> Bounds:
    """A repository that ignores the project as a whole says nothing about which of its files are private."""
    outer = Ignores.above(root)
    return Bounds(root, Ignores() if outer.covers_all_in(str(root)) else outer)


def _is_unwanted(path: Path, project: Project, bounds: Bounds) -> bool:
    root = project.folder
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        return True
    is_plain_folder = real.is_dir() and real == path
    if not real.is_file() and not is_plain_folder:
        return True
    names = (path.name, real.name)
    if any(name.startswith(".") for name in names):
        return True
    if _is_always_exported(real, project):
        return False
    if any(bounds.rules_in(each.parent).match(str(each), is_plain_folder) for each in (path, real)):
        return True
    # Code may well be named after passwords. Its content is checked like everything else's.
    is_data = real.is_relative_to(root / "data")
    could_be_code = is_plain_folder or real.suffix == project.language.suffix
    if could_be_code and not is_data:
        return False
    return any(is_private(name) for name in names)


def _is_always_exported(path: Path, project: Project) -> bool:
    """A task may be named `reset_password`, and git may be told to ignore compiled code."""
    names = (SETTINGS, "tasks", "code", f"code/{path.stem}{project.language.suffix}")
    is_description = path.parent == project.folder / "tasks" and path.suffix.lower() == ".txt"
    return is_description or path in [project.folder / name for name in names]


def _copy_file(source: str | Path, target: str | Path) -> None:
    with access.open_stream(Path(source)) as original, open(target, "wb") as copy:
        shutil.copyfileobj(original, copy)
    shutil.copystat(source, target)


def _add_instructions(project: Project, draft: Path, settings: Settings) -> None:
    """Add the files that say how to install and start the export."""
    packaging = project.language.packaging
    own = project.language.dependencies(project, settings).for_export()
    for name, text in own.files.items():
        (draft / name).write_text(text, encoding="utf-8")
    _write_lines(draft / "README.md", [_readme(project)])
    ours = _runtime_requirements(packaging.extras)
    requirements = ["# The agent's runtime", *ours, "", "# The project's own", *own.requirements]
    _write_lines(draft / "requirements.txt", requirements)
    _write_lines(draft / ".env.example", [f"{name}=" for name in project.environment()])
    _write_lines(draft / ".gitignore", _IGNORED + packaging.ignored)
    _write_lines(draft / ".dockerignore", _IGNORED + packaging.ignored)
    shutil.copy(TEMPLATES / packaging.dockerfile, draft / "Dockerfile")
    shutil.copy(TEMPLATES / "main.py.txt", draft / "main.py")


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _readme(project: Project) -> str:
    compiled = [name for name in project.names() if project.code(name)]
    tasks = {name: project.runnable(name).parameters.text for name in compiled}
    template = prompts.template((TEMPLATES / "README.md.j2").read_text())
    return template.render(name=project.folder.name, tasks=tasks, packaging=project.language.packaging)


def _runtime_requirements(extras: tuple[str, ...]) -> list[str]:
    """List what this package needs, with its `serve` extra and these."""
    try:
        declared = metadata.requires("generalagent") or []
    except metadata.PackageNotFoundError:
        raise ProjectError("This is an export already. To make another, copy its folder.") from None
    needed = []
    for line in declared:
        requirement = Requirement(line)
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ("serve", *extras)):
            requirement.marker = None
            needed.append(str(requirement))
    return needed


def _refuse_secrets(draft: Path, keys: Secrets, variables: dict[str, str]) -> None:
    labels = _labels_of(keys, variables)
    if not labels:
        return
    for path in draft.rglob("*"):
        if not path.is_file():
            continue
        secret = _first_held(path, list(labels))
        if secret is not None:
            raise ProjectError(f"{path.relative_to(draft)} holds {labels[secret]}, so nothing was exported.")


def _labels_of(keys: Secrets, variables: dict[str, str]) -> dict[bytes, str]:
    """Give each secret as a file would hold it, with the words that name it to the user."""
    inherited = {name: value for name, value in os.environ.items() if is_distinctive(value, naming(name))}
    labels = {value: f"the value of {name} from the environment" for name, value in inherited.items()}
    labels |= dict.fromkeys(keys.keys, "one of your API keys")
    labels |= {value: f"the value of {name} from .env" for name, value in variables.items()}
    for name, value in (dict(os.environ) | variables).items():
        passwords = [value[start:end] for start, end in url_passwords(value)]
        labels |= {each: f"the password in {name}" for each in passwords if is_distinctive(each, Naming.PASSWORD)}
    return {secret.encode(encoding, "replace"): label for secret, label in labels.items() for encoding in _ENCODINGS}


def _first_held(path: Path, secrets: list[bytes]) -> bytes | None:
    window = b""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            window = window[-_OVERLAP:] + chunk
            for secret in secrets:
                if secret in window:
                    return secret
    return None
