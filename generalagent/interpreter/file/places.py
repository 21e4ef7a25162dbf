"""Names the place for which an "always" about a file holds."""

from pathlib import Path

from generalagent.common.credentials import is_in_credential_store
from generalagent.common.ignore import is_private

_RUN_UNSEEN = {".git", ".generalagent"}  # what is in these runs, or is loaded, without anyone looking at it


def place_of(path: Path, root: Path) -> str:
    """`path` has no link in it. A file that is hidden or like credentials is a place by itself, outside a project."""
    is_in_project = path.is_relative_to(root) and not Path.home().resolve().is_relative_to(root)
    if is_in_credential_store(str(path)) or _RUN_UNSEEN & {part.lower() for part in path.parts}:
        return f"at {path}"
    if is_in_project:
        return "in the project"
    return f"at {path}" if is_private(path.name) or path.is_dir() else f"in {path.parent}"
