"""Finds the places on this machine that the sandbox hides, and those that it needs."""

import importlib.util
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from generalagent.common.credentials import usual_credential_stores
from generalagent.runtime.pythons import Python
from generalagent.settings import config_file, copies_folder, data_folder

PRIVATE_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))  # inside, both are one folder of the sandbox's own
MADE_ANEW = (Path("/proc"), Path("/dev"))  # what the host has there does not show


def real(paths: Iterable[str | Path]) -> tuple[Path, ...]:
    """Those that exist, with their links followed."""
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths if os.path.exists(path)))


def hidden_folders() -> list[Path]:
    """Ours are made now, since a folder that appeared later would show."""
    ours = [config_file().parent, data_folder(), copies_folder().parent]
    for folder in ours:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    with_sockets = ["/run", "/var/run", os.environ.get("XDG_RUNTIME_DIR", "/run")]
    return [*ours, *PRIVATE_TEMPORARY, *MADE_ANEW, Path(tempfile.gettempdir()), *map(Path, with_sockets)]


def needed_folders(python: Python) -> list[Path]:
    """What has to show wherever it lies: the home folder, both Pythons, and the code that runs inside."""
    cloudpickle = importlib.util.find_spec("cloudpickle")
    assert cloudpickle and cloudpickle.origin
    ours = [Path(__file__).parents[2], Path(cloudpickle.origin).parent, Path(sys.prefix), Path(sys.base_prefix)]
    return [Path.home(), *ours, *_folders_of(python), Path("/run/current-system")]


def _folders_of(python: Python) -> list[Path]:
    """A virtualenv's program is a link to that of another Python."""
    if not python.exists:
        return []
    program = Path(python.command[0])
    programs = [program, Path(os.path.realpath(program))]
    return [each.parent.parent if each.parent.name == "bin" else each for each in programs]


def credential_stores() -> tuple[Path, ...]:
    return real(usual_credential_stores())


def mounts_of(pid: int) -> bytes:
    """The kernel's table of them, as a process sees it."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/mounts").read_bytes()
    return b""


def mount_points(pid: int) -> set[str]:
    points = (os.fsdecode(row.split(b" ")[1]) for row in mounts_of(pid).splitlines())
    return {re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point) for point in points}


def hosts_sockets() -> list[Path]:
    """The Unix sockets that have a name now. They are hidden one by one where the kernel cannot block them all."""
    rows = Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines()
    names = {row.partition(" /")[2] for row in rows}
    return [path for path in real(f"/{name}" for name in names if name) if _is_socket(path)]


def _is_socket(path: Path) -> bool:
    with suppress(OSError):
        return stat.S_ISSOCK(path.stat().st_mode)
    return False
