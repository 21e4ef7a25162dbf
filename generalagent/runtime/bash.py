"""One persistent bash.

Blocks are sourced from a file, so nothing in one can be mistaken for the next command. After each block, and when
it exits, bash writes out its state. A block that ends or hangs the shell therefore costs only that process: the next
block gets a new bash with the same directory, variables and functions.
"""

import asyncio
import os
import shlex
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from generalagent.common.masking import Secrets
from generalagent.errors import ActionError
from generalagent.runtime.activation import activated, path_front, write_launchers
from generalagent.runtime.bash_state import (
    DEFINE_DUMP,
    Dump,
    ShellState,
    changes_since,
    script_to_restore,
    string_variables,
    with_front,
)
from generalagent.runtime.exposure import programs_path
from generalagent.runtime.pipes import Channel, ChildGoneError, OutputPipe
from generalagent.runtime.processes import Family
from generalagent.runtime.pythons import Python

# Kept short, since bash reads its commands a byte at a time. The block gets none of the channel's descriptors.
# Some errors, such as a bad array subscript, make bash drop the rest of the line. The second line answers then.
_RUN = (
    "\\builtin trap '{{ __ga_dump; }} 2>/dev/null' EXIT; __ga_status=; {cd}"
    "\\builtin source {block} </dev/null >&2 2>&1; "
    '{{ __ga_status=$? __ga_args=("$@"); __ga_dump; }} 2>/dev/null; \\builtin echo "$__ga_status"\n'
    "[[ $__ga_status ]] || {{ __ga_dump; \\builtin echo 1; }} 2>/dev/null\n"
)
_LARGEST_STATE = 64 << 20  # bytes


@dataclass(frozen=True)
class BashResult:
    status: int
    ended_shell: bool = False
    state_kept: bool = True


class Bash:
    def __init__(self, family: Family, secrets: Secrets, choose_python: Callable[[], Python]) -> None:
        self._family = family
        self._secrets = secrets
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
        self.jobs: list[str] = []  # the process ids of those that run in the background
        self.cwd: Path | None = None

    def restore(self, state: ShellState) -> None:
        if state != self.state:
            self._stop()
            self.state = state
            self._secrets.learn(string_variables(state))

    async def run(self, code: str, cwd: Path, write: Callable[[str], None]) -> BashResult:
        self._output = self._output or OutputPipe()
        # Error messages name the file that a block is sourced from, which means nothing to anyone.
        with self._output.streaming(lambda text: write(text.replace(f"{self._folder}/block:", "bash:"))):
            if self._channel is None or self._channel.child.poll() is not None:
                await self._start(cwd, self._output)
            assert self._channel
            census = self._family.census()
            try:
                status = await self._source(code, cwd)
            except ChildGoneError:
                return BashResult(self._stop(), ended_shell=True, state_kept=self._read_state())
            except asyncio.CancelledError:
                await self._interrupt(self._channel, census)
                raise
            self._read_state()
            return BashResult(status)

    def close(self) -> None:
        self._stop()
        if self._output:
            self._output.close()
            self._output = None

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
        environment = activated(self._secrets.scrub(os.environ), self._python, self._launchers)
        streams = (channel.theirs.fileno(), channel.theirs.fileno(), output.writer)
        channel.connect(self._family.spawn_for_blocks([bash, "--noprofile", "--norc"], environment, cwd, streams))
        self.cwd = None
        try:
            await self._source(
                DEFINE_DUMP.format(
                    names=self._quoted(self._written("names")), state=self._quoted(self._written("state"))
                ),
                cwd,
            )
            dump = Dump.parse(self._dumped())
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

    async def _source(self, code: str, cwd: Path) -> int:
        assert self._channel
        self._folder.mkdir(parents=True, exist_ok=True)  # a block may have emptied the temporary folder
        if self._python and not self._launchers.exists():
            write_launchers(self._python, self._launchers)
        for path in (self._written("state"), self._written("names"), self._folder / "block"):
            with suppress(OSError):
                path.unlink()  # removed, not truncated: on ext4 that would force a flush
        (self._folder / "block").write_text(code, encoding="utf-8")
        cd = "" if cwd == self.cwd else f"\\builtin cd -- {shlex.quote(str(cwd))} >&2; "
        await self._channel.write(os.fsencode(_RUN.format(cd=cd, block=self._quoted(self._folder / "block"))))
        while True:
            line = await self._channel.read_line()
            if line.isdigit() and len(line) <= 3:  # any other was printed by a trap or by BASH_ENV
                return int(line)

    async def _interrupt(self, channel: Channel, census: frozenset[int]) -> None:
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
            self._read_state()
            self.jobs = []  # the block's own have just been ended, and what it was waiting for is listed as one

    def _stop(self) -> int:
        channel = self._channel
        self._channel = None
        self._last_dump = ""
        self.jobs = []
        return channel.close() if channel else 0

    @property
    def _launchers(self) -> Path:
        return self._folder / "bin"

    def _written(self, name: str) -> Path:
        """A file that bash writes. It lies right in the exchange folder, which no block can swap for a link."""
        return self._family.exchange / f"shell-{id(self):x}-{name}"

    def _quoted(self, path: Path) -> str:
        return shlex.quote(str(path))

    def _dumped(self) -> str:
        """Empty unless it is an ordinary file of a likely size."""
        with suppress(OSError), open(self._written("state"), "rb", opener=_open_warily) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_STATE:
                return os.fsdecode(file.read(status.st_size))
        return ""

    def _read_state(self) -> bool:
        """Says whether bash had written it out."""
        text = self._dumped()
        if text and text == self._last_dump:
            return True
        dump = Dump.parse(text)
        if dump is None:
            self._last_dump = ""
            self.cwd = None
            return False
        self._last_dump = text
        self.cwd = dump.cwd
        self.jobs = dump.jobs
        self.state = {}
        self.withheld = []
        for section, changes in changes_since(self._baseline, dump.state).items():
            for name, command in changes.items():
                if self._secrets.found_in(command):
                    self.withheld.append(name)
                else:
                    self.state.setdefault(section, {})[name] = command
        self.state = with_front(self.state, self._path_front)
        self._secrets.learn(string_variables(self.state))
        return True


def _open_warily(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
