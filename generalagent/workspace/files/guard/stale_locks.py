"""Removes the locks that a git has left behind in the sandbox. They would stop undo, and the user's own git."""

import os
import time
from contextlib import suppress
from pathlib import Path

from generalagent.workspace.files.git.snapshot import GitError, locate
from generalagent.workspace.files.guard.vault import Vault
from generalagent.workspace.files.stamps import Listing, is_within

_PATIENCE = 0.1  # seconds, for an editor that takes locks with no git program


def remove(vault: Vault) -> list[str]:
    """Only those that appeared during the action, and only if no git is at work in the repository."""
    locks = _new_locks(vault)
    if not locks or _has_git_at_work(vault.folder):
        return []
    time.sleep(_PATIENCE)
    stale = [os.path.join(vault.folder, name) for name, stamp in _new_locks(vault).items() if locks.get(name) == stamp]
    for path in stale:
        with suppress(FileNotFoundError):
            os.unlink(path)
    return stale


def _new_locks(vault: Vault) -> Listing:
    if vault.is_current:
        return {}
    now = vault.look()
    return {name: now[name] for name in now.keys() - vault.kept.keys() if name.endswith(".lock") and now[name].is_file}


def _has_git_at_work(folder: str) -> bool:
    """One that waits for an editor has closed its lock, so it is known by where it runs: git moves to the top."""
    import psutil

    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error, GitError, OSError, ValueError):
            if process.info["name"] == "git" and _belongs_to(process.cwd(), folder):
                return True
    return False


def _belongs_to(top: str, folder: str) -> bool:
    return is_within(top, folder) or is_within(os.path.realpath(locate(Path(top)).common), folder)
