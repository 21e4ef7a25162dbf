"""One persistent bash.

Blocks are sourced from a file, so nothing in one can be mistaken for the next command. After each block, and when
it exits, bash writes out its state. A block that ends or hangs the shell therefore costs only that process: the next
block gets a new bash with the same directory, variables and functions.
"""

import asyncio
import os
import shlex
import shutil
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from generalagent.common.masking import Secrets
from generalagent.errors import ActionError
from generalagent.runtime import bash_commands
from generalagent.runtime.activation import activated, path_front, write_launchers
from generalagent.runtime.bash_state import (
    DEFINE_DUMP,
    FIRST_TO_DECLARE_ALL,
    Dump,
    ShellState,
    changes_since,
    read_dump,
    script_to_restore,
    string_variables,
    with_front,
)
from generalagent.runtime.bash_typed import Typed
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.jobs import Job, Jobs, TableEntry
from generalagent.runtime.pipes import BACKLOG, Channel, ChildGoneError, OutputPipe
from generalagent.runtime.processes import Family
from generalagent.runtime.pty import Lender, Pty
from generalagent.runtime.pythons import Python
from generalagent.runtime.spool import Spool


@dataclass(frozen=True)
class BashResult:
    status: int
    ended_shell: bool = False
    state_kept: bool = True
    wanted_terminal: bool = False
    started: Sequence[Job] = ()


class Bash:
    def __init__(self, family: Family, secrets: Secrets, jobs: Jobs, choose_python: Callable[[], Python]) -> None:
        self._family = family
        self._secrets = secrets
        self._jobs = jobs
        self._choose_python = choose_python
        self._python: Python | None = None
        self._path_front = ""
        self._output: OutputPipe | None = None
        self._channel: Channel | None = None
        self._baseline: ShellState = {}
        self._last_dump = ""
        self._folder = Path()
        self.state: ShellState = {}  # what blocks have changed
        self.withheld: list[str] = []  # left out of the state, because they hold a key
        self.typed = Typed(secrets)
        self._table: list[TableEntry] = []
        self._spools: list[Spool] = []
        self._terminal: Pty | None = None  # bash's controlling one, between the blocks that have it
        self._new_pipe: Path | None = None  # that bash has yet to open
        self._one_at_a_time = asyncio.Lock()
        self.cwd: Path | None = None

    def restore(self, state: ShellState) -> None:
        if state != self.state:
            self._stop()
            self.state = state
            self._secrets.learn(string_variables(state))

    async def run(self, code: str, cwd: Path, write: Callable[[str], None], lender: Lender | None = None) -> BashResult:
        """With `lender`, the block has the user's terminal."""
        seen = Spool()

        def show(text: str) -> None:
            # Error messages name the file that a block is sourced from, which means nothing to anyone.
            text = text.replace(f"{self._folder}/block:", "bash:")
            seen.add_seen(text)
            write(text)

        async with self._one_at_a_time:
            self._table = []
            output = self._own_output()
            with output.streaming(show, earlier=b"" if lender else self._take_from_jobs()):
                if not self._is_running:
                    await self._start(cwd, output)
                seen = Spool()
                if lender:
                    result = await self._run_attended(code, cwd, show, lender)
                else:
                    await self._give_up_terminal()
                    result = await self._run_block(code, cwd)
            meanwhile = b"" if lender else self._take_from_jobs()
            if meanwhile:
                write(f"\n[from background jobs]\n{meanwhile.decode(errors='replace')}")
            return self._with_new_jobs(result, seen, attended=lender is not None)

    def close(self) -> None:
        self._stop()
        if self._output:
            self._output.close()
            self._output = None
        for spool in self._spools:
            spool.close()

    @property
    def _is_running(self) -> bool:
        return self._channel is not None and self._channel.child.poll() is None

    async def _run_block(self, code: str, cwd: Path, terminal: Pty | None = None) -> BashResult:
        channel = self._channel
        assert channel
        census = self._family.census()
        try:
            status = await self._source(code, cwd, terminal)
        except ChildGoneError:
            return BashResult(self._stop(), ended_shell=True, state_kept=self._read_state(terminal))
        except asyncio.CancelledError:
            await self._interrupt(channel, census, terminal)
            raise
        self._read_state(terminal)
        return BashResult(status)

    async def _run_attended(self, code: str, cwd: Path, write: Callable[[str], None], lender: Lender) -> BashResult:
        """A session has one terminal, so while jobs hold the last one, that serves again."""
        terminal = self._terminal or Pty(self._family.sandbox)
        self._terminal = None
        terminal.begin(write)
        try:
            async with lender(terminal):
                return await self._run_block(code, cwd, terminal)
        finally:
            terminal.end()
            self._terminal = terminal
            self._keep(terminal.spool)

    async def _give_up_terminal(self) -> None:
        """Hang it up once no job has it open, so that a block cannot wait there or use a password that sudo recalls."""
        terminal = self._terminal
        if terminal is None or terminal.spool.is_open:
            return
        await bash_commands.ask(self._channel, "\\builtin trap '' HUP")
        self._terminal = None
        terminal.close()
        await bash_commands.ask(self._channel, bash_commands.own_trap("SIGHUP", self.state))

    def _own_output(self) -> OutputPipe:
        """After a block has left its pipe to its jobs, bash is given another."""
        if self._output is None:
            self._new_pipe = self._folder / "output" if self._is_running else None
            if self._new_pipe:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._new_pipe.unlink(missing_ok=True)
            self._output = OutputPipe(path=self._new_pipe)
        return self._output

    def _with_new_jobs(self, result: BashResult, seen: Spool, attended: bool) -> BashResult:
        new = self._jobs.new_in(self._table)
        if self._terminal and not attended:  # these were suspended for reading a terminal where nobody types
            waiting = [entry for entry in new if entry.state == "suspended"]
            for entry in waiting:
                self._family.signal(-entry.pid, signal.SIGKILL)
                new.remove(entry)
            result = replace(result, wanted_terminal=bool(waiting))
        if not new:
            return result
        assert self._output
        if self._terminal and attended:
            spool = self._terminal.spool
            spool.add_seen(seen.text)
        else:
            spool = seen
            spool.follow(self._output.hand_over())
            self._output = None
            self._keep(spool)
        return replace(result, started=self._jobs.add(new, spool, partial(self._status_of, self._channel)))

    def _keep(self, spool: Spool) -> None:
        if spool not in self._spools:
            self._spools.append(spool)

    def _take_from_jobs(self) -> bytes:
        spools = self._spools
        self._spools = [spool for spool in spools if spool.is_open]
        return b"".join(spool.take_unseen() for spool in spools)[-BACKLOG:]

    async def _status_of(self, parent: Channel | None, pid: int) -> int | None:
        """Of a job that has ended."""
        async with self._one_at_a_time:
            if parent is not self._channel:
                return None
            *said, status = await bash_commands.ask(self._channel, f"{{ \\builtin wait {pid}; }} 2>&1")
        is_forgotten = any("wait: " in line for line in said)
        return int(status) if status.isdecimal() and not is_forgotten else None

    async def _start(self, cwd: Path, output: OutputPipe) -> None:
        self._stop()
        bash = shutil.which("bash", path=programs_path())
        if bash is None:
            raise ActionError("bash is not installed, or is not on PATH.")
        sandbox = self._family.sandbox
        self._folder = (sandbox.offered if sandbox else self._family.scratch) / f"shell-{id(self):x}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._python = self._choose_python()
        write_launchers(self._python, self._launchers)
        self._path_front = path_front(self._python, self._launchers)
        channel = Channel()
        self._channel = channel
        environment = activated(self._secrets.scrub(os.environ), self._python, self._launchers) | self._jobs.marker()
        streams = (channel.theirs.fileno(), channel.theirs.fileno(), output.writer)
        channel.connect(self._family.spawn_for_blocks([bash, "--noprofile", "--norc"], environment, cwd, streams))
        self.cwd = None
        self._new_pipe = None
        try:
            await self._source(
                DEFINE_DUMP.format(
                    names=self._quoted(self._written("names")),
                    state=self._quoted(self._written("state")),
                    first_to_declare_all=FIRST_TO_DECLARE_ALL,
                ),
                cwd,
            )
            dump = Dump.parse(read_dump(self._written("state")))
            if dump is None:
                raise ChildGoneError
            self._baseline = dump.state
            self.cwd = cwd
            if self.state:
                await self._source(script_to_restore(self.state, self._baseline, self._path_front), cwd)
        except BaseException as error:
            self._stop()
            if isinstance(error, ChildGoneError):
                raise ActionError("bash ended as it started. Check BASH_ENV and the disk's free space.") from error
            raise

    async def _source(self, code: str, cwd: Path, terminal: Pty | None = None) -> int:
        assert self._channel
        self._folder.mkdir(parents=True, exist_ok=True)  # a block may have emptied the temporary folder
        if self._python and not self._launchers.exists():
            write_launchers(self._python, self._launchers)
        for path in (self._written("state"), self._written("names"), self._folder / "block"):
            with suppress(OSError):
                path.unlink()  # removed, not truncated: on ext4 that would force a flush
        (self._folder / "block").write_text(code, encoding="utf-8")
        before = bash_commands.preparation(self._new_pipe, cwd, is_there=cwd == self.cwd)
        self._new_pipe = None
        if terminal:
            command = bash_commands.run_attended(before, self._folder / "block", terminal.name, self.state)
        else:
            # Only with job control is a block suspended, and not left waiting, if it reads a terminal that jobs hold.
            controls_jobs = self._terminal is not None or bash_commands.needs_job_control(code, self.state)
            command = bash_commands.run(before, self._folder / "block", controls_jobs)
        await self._channel.write(os.fsencode(command))
        while True:
            line = await self._channel.read_line()
            if line.isdigit() and len(line) <= 3:  # any other was printed by a trap or by BASH_ENV
                return int(line)

    async def _interrupt(self, channel: Channel, census: frozenset[int], terminal: Pty | None) -> None:
        """End bash before its children, so that the block's later commands never run."""
        try:
            channel.child.terminate()
            with suppress(ChildGoneError, TimeoutError):
                async with asyncio.timeout(1):
                    while True:
                        await channel.read_line()
        finally:
            self._stop()
            self._family.end_since(census)
            self._read_state(terminal)

    def _stop(self) -> int:
        channel = self._channel
        self._channel = None
        self._last_dump = ""
        if self._terminal:
            self._terminal.close()
            self._terminal = None
        return channel.close() if channel else 0

    @property
    def _launchers(self) -> Path:
        return self._folder / "bin"

    def _written(self, name: str) -> Path:
        """A file that bash writes. It lies right in the exchange folder, which no block can swap for a link."""
        return self._family.exchange / f"shell-{id(self):x}-{name}"

    def _quoted(self, path: Path) -> str:
        return shlex.quote(str(path))

    def _read_state(self, terminal: Pty | None) -> bool:
        """Says whether bash had written it out."""
        text = read_dump(self._written("state"))
        if terminal:
            self.typed.note_passwords(terminal.recorder)
        if self.typed.names or terminal:
            with suppress(OSError):
                self._written("state").unlink()  # what was typed does not stay on the disk
        if text and text == self._last_dump:  # so its jobs are known too
            return True
        dump = Dump.parse(text)
        if dump is None:
            self._last_dump = ""
            self.cwd = None
            return False
        self._last_dump = text
        self.cwd = dump.cwd
        self._table = dump.jobs
        if terminal:
            before = self._baseline["variables"] | self.state.get("variables", {})
            self.typed.note_variables(terminal.recorder, before, dump.state["variables"])
        changes = self.typed.left_out_of(changes_since(self._baseline, dump.state), saved=self.state)
        self.state = {}
        self.withheld = []
        for section, commands in changes.items():
            for name, command in commands.items():
                if self._secrets.found_in(command):
                    self.withheld.append(name)
                else:
                    self.state.setdefault(section, {})[name] = command
        self.state = with_front(self.state, self._path_front)
        self._secrets.learn(string_variables(self.state))
        return True
