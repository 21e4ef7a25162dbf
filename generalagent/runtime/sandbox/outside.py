"""The way out: runs one approved command on the host, in a clean bash with none of the confined state."""

import os
import shutil
from pathlib import Path

from generalagent.errors import ActionError
from generalagent.runtime.once import run_once
from generalagent.runtime.processes import Family
from generalagent.runtime.sandbox.sandbox import Sandbox


async def run_outside(code: str, cwd: Path, family: Family, sandbox: Sandbox) -> None:
    """The user approves the command's words, so no program that the sandbox could have written answers to them.

    It runs in the project's folder if the working directory has led out of that.
    """
    folders = [each for each in os.get_exec_path() if os.path.isabs(each) and sandbox.access(Path(each)) != "writable"]
    environment = sandbox.setting.secrets.scrub(os.environ) | {"PATH": os.pathsep.join(folders)}
    bash = shutil.which("bash", path=environment["PATH"])
    if bash is None:
        raise ActionError("bash is not installed, or is not on PATH.")
    project = sandbox.bounds.project
    place = cwd if cwd.resolve().is_relative_to(project) else project
    status = await run_once(family, [bash, "--noprofile", "--norc", "-c", code], environment, place)
    if status:
        raise ActionError(f"Exit status {status}.")
