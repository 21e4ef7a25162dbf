"""The shell's background jobs, which can be followed after their bash has gone.

A job is a process group. One that began without job control is its first process, with the descendants of that.
"""

import asyncio
import os
import re
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Literal, NamedTuple

from generalagent.common.text import one_line
from generalagent.errors import AgentError
from generalagent.runtime.processes import Family
from generalagent.runtime.spool import Spool

if TYPE_CHECKING:
    import psutil


_GRACE = 1.0  # seconds in which a job may stop by itself
_MOST_ENDED = 20  # that are still listed
_LONGEST_COMMAND = 100

StatusOf = Callable[[int], Awaitable[int | None]]


class TableEntry(NamedTuple):
    """A job as bash lists it. If it began under job control, `pid` is the id of its process group too."""

    pid: int
    command: str
    state: Literal["running", "suspended"]


@dataclass(frozen=True)
class Job:
    """A background job, as it was when last looked at."""

    number: int
    command: str
    pid: int  # as the shell knows it
    state: Literal["running", "suspended", "ended", "stopped"] = "running"
    status: int | None = None  # its exit status, if the bash that started it was still there to say
    began: float = field(default_factory=time.time)

    @property
    def is_over(self) -> bool:
        return self.state in ("ended", "stopped")

    def __str__(self) -> str:
        return f"{self.number} ({self.command})"


@dataclass(eq=False, repr=False)
class _Followed:
    """A job, with the means to learn its output and its end."""

    job: Job
    output: Spool  # shared by the jobs that one block started
    status_of: StatusOf
    box: object  # the sandbox's, in which alone its id means anything


class Jobs:
    """`tell` speaks to the user and the model. `keep` stores the names of those that run, for the next resume."""

    def __init__(
        self,
        family: Family,
        mask: Callable[[str], str],
        tell: Callable[[str, bool], None],
        keep: Callable[[list[str]], None],
    ) -> None:
        self._family = family
        self._mask = mask
        self._tell = tell
        self._keep = keep
        self._followed: dict[int, _Followed] = {}
        self._count = 0
        self._marker = f"GENERALAGENT_SHELL_{token_hex(8)}"
        self._has_had_shell = False

    def marker(self) -> dict[str, str]:
        """For the environment of each bash."""
        self._has_had_shell = True
        return {self._marker: "1"}

    @property
    def all(self) -> list[Job]:
        return [each.job for each in self._followed.values()]

    def new_in(self, table: Sequence[TableEntry]) -> list[TableEntry]:
        """Bring the known jobs up to date with bash's table, and give the others."""
        known = {each.job.pid: each for each in self._unfinished()}
        for entry in table:
            if entry.pid in known:
                known[entry.pid].job = replace(known[entry.pid].job, state=entry.state)
        return [entry for entry in table if entry.pid not in known]

    def add(self, entries: Sequence[TableEntry], output: Spool, status_of: StatusOf) -> list[Job]:
        added = []
        for entry in entries:
            self._count += 1
            job = Job(self._count, one_line(self._mask(entry.command), _LONGEST_COMMAND), entry.pid, entry.state)
            self._followed[job.number] = _Followed(job, output, status_of, self._box())
            added.append(job)
        self._store()
        return added

    def find_detached(self) -> None:
        """Add those that are in no table of bash's, as after `disown` or `setsid`. Call it while no block runs."""
        if not self._has_had_shell:
            return
        import psutil

        from generalagent.runtime import reaper

        groups = {each.job.pid for each in self._unfinished()}
        members = {process.pid: process for process in reaper.members(self._marker, {}, ignore=self._family.leaders)}
        found = []
        for process in members.values():
            with suppress(psutil.Error, OSError):
                group = _id_in_sandbox("NSpgid", process.pid) if self._family.sandbox else os.getpgid(process.pid)
                is_in_bash_itself = os.getpgid(process.pid) in self._family.leaders
                if group > 1 and group not in groups and process.ppid() not in members and not is_in_bash_itself:
                    found.append(TableEntry(group, " ".join(process.cmdline()), "running"))
                    groups.add(group)
        if found:
            self.add(found, Spool(), _unknown_status)

    def output(self, number: int) -> str:
        return self._numbered(number).output.text

    def just_ended(self) -> list[Job]:
        """Those that `check` has yet to report. Unlike that, this does not wait for a running block."""
        return [each.job for each in self._unfinished() if not self._is_alive(each)]

    async def check(self) -> None:
        """Report the jobs that have ended."""
        for each in self._unfinished():
            if self._is_alive(each):
                continue
            status = await each.status_of(each.job.pid)
            if not each.job.is_over:
                self._finish(each, replace(each.job, state="ended", status=status))
                how = "" if status is None else f" with exit status {status}"
                self._tell(f"Background job {each.job} has ended{how}.", False)

    async def stop(self, number: int) -> None:
        each = self._numbered(number)
        await self.check()
        if each.job.is_over:
            raise AgentError(f"Job {number} has ended already.")
        tree = self._tree_of(each)
        for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
            for kind in signals:
                self._signal(each, -each.job.pid, kind)
                _signal_all(tree, kind)
            deadline = time.monotonic() + _GRACE
            while self._is_alive(each) and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
        if self._is_alive(each):
            raise AgentError(f"Job {number} does not stop. It may run as another user; its pid is {each.job.pid}.")
        await each.status_of(each.job.pid)  # or bash would announce its end in the next block
        self._finish(each, replace(each.job, state="stopped"))
        self._tell(f"The user stopped background job {each.job}.", False)

    def _numbered(self, number: int) -> _Followed:
        if number not in self._followed:
            raise AgentError(f"There is no job {number}.")
        return self._followed[number]

    def _unfinished(self) -> list[_Followed]:
        return [each for each in self._followed.values() if not each.job.is_over]

    def _finish(self, followed: _Followed, job: Job) -> None:
        followed.job = job
        for old in [each for each in self.all if each.is_over][:-_MOST_ENDED]:
            del self._followed[old.number]
        self._store()

    def _store(self) -> None:
        self._keep([each.job.command for each in self._unfinished()])

    def _box(self) -> object:
        return self._family.sandbox.box if self._family.sandbox else None

    def _signal(self, followed: _Followed, target: int, number: int) -> bool:
        """Say whether the target is still there. An id from the sandbox is used only inside it."""
        sandbox = self._family.sandbox
        if followed.box is not self._box():
            return False
        try:
            (sandbox.box.signal if sandbox else os.kill)(target, number)
        except PermissionError:
            return True
        except OSError:
            return False
        return True

    def _is_alive(self, followed: _Followed) -> bool:
        if not self._signal(followed, -followed.job.pid, 0):
            return bool(self._tree_of(followed))
        return self._family.sandbox is not None or _has_living_member(followed.job.pid)

    def _tree_of(self, followed: _Followed) -> "list[psutil.Process]":
        """The processes of a job that is no group. Only the shell's own count, as its id may have been used again."""
        import psutil

        from generalagent.runtime import reaper

        wanted = followed.job.pid
        if self._signal(followed, -wanted, 0) or not self._signal(followed, wanted, 0):
            return []
        for process in reaper.members(self._marker, {}):
            with suppress(psutil.Error, OSError):
                if wanted == (_id_in_sandbox("NSpid", process.pid) if self._family.sandbox else process.pid):
                    return [process, *process.children(recursive=True)]
        return []


def _id_in_sandbox(kind: str, pid: int) -> int:
    innermost = re.search(rf"^{kind}:.*\s(\d+)$".encode(), Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    return int(innermost[1]) if innermost else 0


def _signal_all(processes: "list[psutil.Process]", number: int) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


async def _unknown_status(pid: int) -> None:
    return None


def _has_living_member(group: int) -> bool:
    """In a container, there may be nobody to clear away an orphan that has ended."""
    import psutil

    def is_living_member(pid: int) -> bool:
        try:
            return os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except (OSError, psutil.Error):
            return False

    return is_living_member(group) or any(map(is_living_member, psutil.pids()))
