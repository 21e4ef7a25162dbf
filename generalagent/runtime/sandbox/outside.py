"""The way out: runs one approved command on the host, in a clean bash with none of the confined state."""

import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from generalagent.errors import ActionError
from generalagent.runtime.bash_commands import attended_alone
from generalagent.runtime.capture import write_output
from generalagent.runtime.once import run_once
from generalagent.runtime.processes import Family
from generalagent.runtime.pty import Lender, Pty
from generalagent.runtime.sandbox.sandbox import Sandbox


async def run_outside(code: str, cwd: Path, family: Family, sandbox: Sandbox, lender: Lender | None) -> None:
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
    command = [bash, "--noprofile", "--norc", "-c"]
    if lender is None:
        status = await run_once(family, [*command, code], environment, place)
    else:
        with closing(Pty(sandbox=None)) as terminal, ExitStack() as ending:
            terminal.begin(write_output)
            ending.callback(terminal.end)
            async with lender(terminal):
                status = await run_once(family, [*command, attended_alone(code, terminal.name)], environment, place)
    if status:
        raise ActionError(f"Exit status {status}.")
