"""The sandbox's own package caches. The host's are never written, as code outside would trust what is in them."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

LIMIT = 2_000_000_000  # bytes that are kept when the agent ends
_FOLDERS = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOMODCACHE": "go-modules",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
    "MPLCONFIGDIR": "matplotlib",  # it passes over a folder that it cannot write, with a warning
}


def with_caches(environment: dict[str, str], folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if name != "NPM_CONFIG_CACHE"}
    ours = {name: str(folder / place) for name, place in _FOLDERS.items()}
    return kept | ours | {"UV_LINK_MODE": "copy"}  # no hard link crosses two mounts


def trim(folder: Path) -> None:
    """Remove whole caches, the largest first, until the rest fits. Call it once nothing runs inside."""
    with suppress(OSError):
        folder.chmod(0o700)
        sizes = {path: _size_once_removable(path) for path in folder.iterdir()}
        while sum(sizes.values()) > LIMIT:
            largest = max(sizes, key=sizes.__getitem__)
            del sizes[largest]
            if largest.is_dir() and not largest.is_symlink():
                shutil.rmtree(largest, ignore_errors=True)
            else:
                largest.unlink()


def _size_once_removable(top: Path) -> int:
    """Go makes its folders read-only, which would stop us, and `forget` too."""
    size = 0
    waiting = [str(top)]
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            status = os.lstat(path)
            size += status.st_size
            if stat.S_ISDIR(status.st_mode):
                if status.st_mode & 0o700 != 0o700:
                    os.chmod(path, 0o700)
                waiting += [os.path.join(path, name) for name in os.listdir(path)]
    return size
