"""Starts child processes so that neither they nor their descendants outlive the agent, even after `kill -9`."""

import importlib.util
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from generalagent.runtime.sandbox.box import ConfinedChild
    from generalagent.runtime.sandbox.sandbox import Sandbox

    Child = subprocess.Popen[bytes] | ConfinedChild

# The guardian sleeps on a pipe that only the agent writes to, and runs the reaper when that pipe breaks.
_GUARDIAN = 'while read -r leader; do set -- "$@" "$leader"; done; exec "$@"'
# No child has a terminal, so nothing should wait for a pager, an editor, a password or a window.
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "MPLBACKEND": "Agg",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}


class Family:
    """The processes of one agent, and a scratch folder that ends with them. Nothing starts until it is needed."""

    def __init__(self) -> None:
        self._marker = f"GENERALAGENT_FAMILY_{secrets.token_hex(8)}"
        self._leaders: dict[int, float] = {}  # when each child was started, by its id
        self._children: list[Child] = []
        self._guardian: subprocess.Popen[bytes] | None = None
        self._scratch: Path | None = None
        self._spawned = False
        self.sandbox: Sandbox | None = None

    @property
    def scratch(self) -> Path:
        return self._scratch or self._guard()

    @property
    def leaders(self) -> list[int]:
        """The ids of the running processes that were started directly, such as Python and bash."""
        return [child.pid for child in self._children if child.returncode is None]

    def _guard(self) -> Path:
        """Make the scratch folder, and start the guardian that clears up if the agent dies."""
        self._scratch = Path(tempfile.mkdtemp(prefix="generalagent-"))
        reaper = [os.path.realpath(sys.executable), "-P", "-S", os.path.realpath(Path(__file__).with_name("reaper.py"))]
        reaper += [self._marker, str(self._scratch)]
        psutil = importlib.util.find_spec("psutil")
        assert psutil and psutil.origin
        inherited = {
            name: value for name, value in os.environ.items() if name.startswith(("PYTHONHOME", "HOME", "LD_"))
        }
        self._guardian = subprocess.Popen(
            ["/bin/sh", "-c", _GUARDIAN, "generalagent-guardian", *reaper],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env={
                **inherited,
                "PYTHONPATH": str(Path(psutil.origin).resolve().parents[1]),
            },  # and no folder of the project
            start_new_session=True,
        )
        return self._scratch

    def spawn(
        self, command: Sequence[str], environment: Mapping[str, str], *, brief: bool = False, **options: Any
    ) -> subprocess.Popen[bytes]:
        """Start a child in a session of its own, so that it has no terminal to prompt on and gets no Ctrl-C.

        With `brief=True` it is one of thousands, known only by the marker. The caller ends it, with `end_group`.
        The other options are those of `subprocess.Popen`.
        """
        options.setdefault("stdin", subprocess.DEVNULL)
        child: subprocess.Popen[bytes] = subprocess.Popen(
            command, env={**environment, **UNATTENDED, **self.marker()}, start_new_session=True, **options
        )
        if not brief:
            self._adopt(child)
        return child

    def spawn_for_blocks(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        cwd: Path,
        streams: tuple[int, int, int],
        brief: bool = False,
    ) -> "Child":
        """Start a child that runs the model's code: in the sandbox, if that is on."""
        if self.sandbox is None:
            stdin, stdout, stderr = streams
            return self.spawn(command, environment, brief=brief, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr)
        child = self.sandbox.spawn(command, {**environment, **UNATTENDED, **self.marker()}, cwd, streams)
        if child.pid and not brief:
            self._adopt(child)
        return child

    def signal(self, pid: int, number: int) -> None:
        """`pid` is what a child of `spawn_for_blocks` has said, and so counts only where that child runs."""
        with suppress(OSError):
            if self.sandbox:
                self.sandbox.box.signal(pid, number)
            else:
                os.kill(pid, number)

    @property
    def exchange(self) -> Path:
        """A folder that the children of `spawn_for_blocks` can write too."""
        return self.sandbox.exchange if self.sandbox else self.scratch

    def _adopt(self, child: "Child") -> None:
        self._children.append(child)
        started = time.time()
        self._leaders[child.pid] = started
        if self._guardian and self._guardian.stdin:
            with suppress(BrokenPipeError):
                self._guardian.stdin.write(f"{child.pid}:{started}\n".encode())

    def marker(self) -> dict[str, str]:
        """Put this in the environment of a process that a library starts, and it belongs to the family too."""
        if not self._scratch:
            self._guard()
        self._spawned = True
        return {self._marker: "1"}

    def end_group(self, child: "Child") -> None:
        if child.pid:  # a confined one that ended at once has none
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)

    def census(self) -> frozenset[int]:
        """Every process that exists now. Pass it to `end_since` to stop what has started since."""
        import psutil

        return frozenset(psutil.pids())

    def end_since(self, census: frozenset[int], spare: int = 0) -> None:
        """End the family's new processes, except those that an earlier block's background job started."""
        import psutil

        from generalagent.runtime import reaper

        members = {process.pid for process in reaper.members(self._marker, self._leaders)}
        earlier_jobs = (members & census) - set(self._leaders)

        def is_to_end(process: psutil.Process) -> bool:
            if process.pid == spare:
                return False
            try:
                return not any(parent.pid in earlier_jobs for parent in process.parents())
            except psutil.Error:
                return False

        def find() -> list[psutil.Process]:
            new = reaper.members(self._marker, self._leaders, ignore=census)
            return [process for process in new if is_to_end(process)]

        reaper.end(find)

    def end_all(self) -> None:
        """End every child, with all that it has started."""
        for child in self._children:
            child.kill()
        if self._spawned:
            from generalagent.runtime import reaper

            reaper.end(lambda: reaper.members(self._marker, self._leaders))
        for child in self._children:
            child.wait()

    def close(self) -> None:
        self.end_all()
        if self.sandbox:
            self.sandbox.close()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        if self._guardian:
            self._guardian.kill()
        for child in filter(None, [*self._children, self._guardian]):
            child.wait()
            if child.stdin:
                with suppress(OSError):
                    child.stdin.close()
        self._leaders = {}
        self._children = []
        self._guardian = None
        self._scratch = None


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by signal {-status} ({names.get(-status, 'unnamed')})"
