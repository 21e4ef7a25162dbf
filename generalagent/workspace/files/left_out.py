"""What undo leaves out: what can be rebuilt, repositories' own folders, and credential stores."""

import os

from generalagent.common.credentials import is_credential_store
from generalagent.workspace.files.stamps import BEYOND, PRIVATE, REBUILDABLE, REPOSITORY

# These change all the time, and nobody needs to hear of it.
UNSEEN = frozenset({".generalagent", "__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache"})
# A folder that holds one of these is a virtualenv, a conda environment or a cache.
MARKS_OF_REBUILDABLE = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})

_REBUILDABLE = frozenset({"node_modules", ".tox", ".nox", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit"})
_REPOSITORIES = frozenset({".git", ".hg", ".svn", ".jj"})
_SYSTEM = frozenset({"/proc", "/sys", "/dev", "/run"})


def why_closed(folder: str, is_home: bool) -> str:
    """Why a folder is not looked into, as far as its path tells. Empty if it is."""
    name = os.path.basename(folder)
    if name in _REPOSITORIES:
        return REPOSITORY
    if name in _REBUILDABLE:
        return REBUILDABLE
    if is_credential_store(folder):
        return PRIVATE
    if folder in _SYSTEM or (is_home and (name.startswith(".") or name == "Library")):
        return BEYOND
    return ""
