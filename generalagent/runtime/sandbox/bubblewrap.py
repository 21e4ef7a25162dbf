"""Finds bubblewrap, writes its options, and explains why it does not start."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from generalagent.errors import SandboxError
from generalagent.runtime.sandbox.bounds import Bounds, Covers
from generalagent.runtime.sandbox.mounter import EMPTY_FOLDER
from generalagent.runtime.sandbox.places import MADE_ANEW, PRIVATE_TEMPORARY

_CONFINED = ["--unshare-all", "--unshare-user", "--new-session", "--as-pid-1", "--cap-drop", "ALL"]
_UBUNTU_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_SIGNS_OF_A_CONTAINER = ("/.dockerenv", "/run/.containerenv")


def find_program(project: Path) -> str:
    """One that lies in the project does not count, as it could be anything."""
    if sys.platform != "linux":
        raise SandboxError("it needs Linux. On macOS, run the agent in a Linux virtual machine")
    folders = [folder for folder in os.get_exec_path() if not Path(os.path.realpath(folder)).is_relative_to(project)]
    program = shutil.which("bwrap", path=os.pathsep.join(folders))
    if program is None:
        raise SandboxError("bubblewrap is not installed. Install it, as with: sudo apt install bubblewrap")
    return program


def command(program: str, bounds: Bounds, covers: Covers, temporary: Path) -> list[str]:
    """`temporary` is the host's folder that serves as /tmp inside."""
    words = [program, *_CONFINED, *_newer_options(program), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    emptied = []
    for path, access in sorted([*bounds.rules.items(), *covers.items()], key=lambda rule: rule[0]):
        place = str(path)
        if path in MADE_ANEW:
            continue
        if access in ("writable", "pinned"):
            words += ["--bind", place, place]
        elif access == "read-only":
            words += ["--ro-bind", place, place]
        elif path in PRIVATE_TEMPORARY:
            words += ["--bind", str(temporary), place]
        elif path.is_dir():
            words += ["--tmpfs", place]
            emptied.append(place)
        else:
            words += ["--ro-bind", "/dev/null", place]
    words += ["--dir", EMPTY_FOLDER]
    for place in emptied:  # last, since places in them have had to be made
        words += ["--remount-ro", place]
    return words


@cache
def _newer_options(program: str) -> list[str]:
    """In a namespace of its own making, a process would not meet the covers that are added later."""
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, errors="replace", check=False).stdout
    is_setuid = os.stat(program).st_mode & 0o4000
    return ["--disable-userns"] if "--disable-userns" in usage and not is_setuid else []


def explained(said: str) -> SandboxError:
    """`said` is bubblewrap's own message."""
    if not any(word in said for word in ("namespace", "ermission", "not permitted")):
        return SandboxError(f"bubblewrap failed ({said})")
    with suppress(OSError):
        if _UBUNTU_RESTRICTION.read_text().strip() == "1":
            return SandboxError(
                f"Ubuntu restricts user namespaces ({said}). To allow bubblewrap's: sudo apt install apparmor-profiles "
                "&& sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
            )
    if any(map(os.path.exists, _SIGNS_OF_A_CONTAINER)):
        return SandboxError(
            f"this container allows no namespaces ({said}). Run the agent outside it, or start it with --security-opt "
            "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
        )
    return SandboxError(
        f"the system allows no user namespaces ({said}). Check the sysctl settings user.max_user_namespaces and "
        "kernel.unprivileged_userns_clone, or if this is a container, its security options"
    )
