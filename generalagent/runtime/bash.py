"""One persistent bash.

Blocks are sourced from a file, so nothing in one can be mistaken for the next command. After each block, and when
it exits, bash writes out its state. A block that ends or hangs the shell therefore costs only that process: the next
block gets a new bash with the same directory, variables and functions.
"""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from generalagent.common.masking import Secrets
from generalagent.errors import ActionError
from generalagent.runtime.pipes import Channel, ChildGoneError, OutputPipe
from generalagent.runtime.processes import Family

# Sections ("variables", "functions", ...) of names, each with the command that brings it back.
State = dict[str, dict[str, str]]

_SECTIONS = {
    "options": re.compile(r"^shopt -[su] (\w+)$|^(umask) \d+$", re.MULTILINE),
    "variables": re.compile(
        r"""^declare -\S+ (\w+)(?:"(?:\\.|[^"\\])*"|\$'(?:\\.|[^'\\])*'|'[^']*'|\\.|[^\n])*""", re.MULTILINE | re.DOTALL
    ),
    "aliases": re.compile(r"""^alias (?:-- )?([^=]+)=(?:'[^']*'|\\.|[^\n])*""", re.MULTILINE),
    "process": re.compile(
        r"""^(?=set [-+]o ([\w-]+)$|trap -- '(?:[^']|'\\'')*' (?!EXIT)(\w+)$"""
        r"""|(ulimit -S\w) |(OLDPWD)=|(dirs) -c|(set --))"""
        r"""(?:'[^']*'|\\.|[^\n])*""",
        re.MULTILINE,
    ),
    "functions": re.compile(r"(?:^|(?<=\0))(?:function )?(\S+) \(\) \n[^\0]*"),
}
_REMOVERS = {"variables": "unset -v", "functions": "unset -f", "aliases": "unalias", "process": "trap -"}
_BASH_OWN = re.compile(
    r"BASH(_(?!ENV)\w+|PID|OPTS)?|_|__ga_\w+|PWD|OLDPWD|PIPESTATUS|S?RANDOM|SECONDS|LINENO|EPOCH\w+|FUNCNAME|SHELLOPTS"
    r"|DIRSTACK|GROUPS|HISTCMD|COMP_WORDBREAKS|SHLVL"
)
_SETUP = r"""
__ga_dump() {{
  builtin trap - DEBUG ERR RETURN; builtin set +euxvC +o pipefail +o posix
  builtin local __ga_name __ga_flags __ga_names={names}
  builtin declare -F >"$__ga_names"
  {{
    builtin pwd; builtin printf '\0'; builtin shopt -p; builtin umask -p; builtin printf '\0'
    builtin declare -p; builtin printf '\0'; builtin alias -p; builtin printf '\0'
    builtin set +o; builtin trap -p; builtin printf 'OLDPWD=%q\n' "$OLDPWD"
    for __ga_name in c n s v; do builtin printf 'ulimit -S%s ' $__ga_name; builtin ulimit -S$__ga_name; done
    builtin printf 'set --'
    for __ga_name in "${{__ga_args[@]}}"; do builtin printf ' %q' "$__ga_name"; done
    builtin printf '\n'
    builtin printf 'dirs -c'
    for ((__ga_name = ${{#DIRSTACK[@]}} - 1; __ga_name > 0; __ga_name--)); do
      builtin printf '; pushd -n %q >/dev/null' "${{DIRSTACK[__ga_name]}}"
    done
    builtin printf '\n'; builtin jobs -rp; builtin printf '\0'
    while IFS=' ' builtin read -r __ga_name __ga_flags __ga_name; do
      [[ $__ga_name != __ga_dump ]] || continue
      builtin declare -f -- "$__ga_name"
      [[ $__ga_flags == -f ]] || builtin printf 'declare %s %s\n' "$__ga_flags" "$__ga_name"
      builtin printf '\0'
    done <"$__ga_names"
    builtin printf 'end'
  }} >{state}
}}
builtin readonly -f __ga_dump
"""
# Kept short, since bash reads its commands a byte at a time. The block gets none of the channel's descriptors.
# Some errors, such as a bad array subscript, make bash drop the rest of the line. The second line answers then.
_RUN = (
    "\\builtin trap '{{ __ga_dump; }} 2>/dev/null' EXIT; __ga_status=; {cd}"
    "\\builtin source {block} </dev/null >&2 2>&1; "
    '{{ __ga_status=$? __ga_args=("$@"); __ga_dump; }} 2>/dev/null; \\builtin echo "$__ga_status"\n'
    "[[ $__ga_status ]] || {{ __ga_dump; \\builtin echo 1; }} 2>/dev/null\n"
)


@dataclass(frozen=True)
class Outcome:
    status: int
    ended_shell: bool = False
    state_kept: bool = True


class Shell:
    def __init__(self, family: Family, secrets: Secrets) -> None:
        self._family, self._secrets = family, secrets
        self._output: OutputPipe | None = None
        self._channel: Channel | None = None
        self._baseline: State = {}
        self._last_dump = ""
        self._folder = Path()
        self.state: State = {}  # what blocks have changed
        self.withheld: list[str] = []  # left out of the state, because they hold a key
        self.jobs: list[str] = []  # the process ids of those that run in the background
        self.cwd: Path | None = None

    def restore(self, state: State) -> None:
        if state != self.state:
            self._stop()
            self.state = state

    async def run(self, code: str, cwd: Path, write: Callable[[str], None]) -> Outcome:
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
                return Outcome(self._stop(), ended_shell=True, state_kept=self._read_state())
            except asyncio.CancelledError:
                await self._interrupt(self._channel, census)
                raise
            self._read_state()
            return Outcome(status)

    def close(self) -> None:
        self._stop()
        if self._output:
            self._output.close()
            self._output = None

    async def _start(self, cwd: Path, output: OutputPipe) -> None:
        self._stop()
        bash = shutil.which("bash")
        if bash is None:
            raise ActionError("bash is not installed, or is not on PATH.")
        self._folder = self._family.scratch / f"shell-{id(self):x}"
        self._folder.mkdir(parents=True, exist_ok=True)
        channel = self._channel = Channel()
        environment = self._secrets.scrub(os.environ)
        streams = {"stdin": channel.theirs, "stdout": channel.theirs, "stderr": output.writer}
        channel.connect(self._family.spawn([bash, "--noprofile", "--norc"], environment, cwd=cwd, **streams))
        self.cwd = None
        try:
            await self._source(_SETUP.format(names=self._quoted("names"), state=self._quoted("state")), cwd)
            self._baseline = _parse(self._dumped())
            self.cwd = cwd
            if self.state:
                await self._source(self._restoring(), cwd)
        except BaseException as error:
            self._stop()
            if isinstance(error, ChildGoneError):
                raise ActionError("bash ended as it started. Check BASH_ENV and the disk's free space.") from error
            raise

    def _restoring(self) -> str:
        """The commands that give a new bash the state. `declare` alone would leave an inherited variable exported."""
        inherited = self.state.get("variables", {}).keys() & self._baseline["variables"].keys()
        commands = [f"export -n {name}" for name in sorted(inherited)]
        commands += [command for section in _SECTIONS for command in self.state.get(section, {}).values()]
        return "\n".join(commands)

    async def _source(self, code: str, cwd: Path) -> int:
        assert self._channel
        self._folder.mkdir(parents=True, exist_ok=True)  # a block may have emptied the temporary folder
        for name in ("state", "block", "names"):  # removed, not truncated: on ext4 that would force a flush
            (self._folder / name).unlink(missing_ok=True)
        (self._folder / "block").write_text(code, encoding="utf-8")
        cd = "" if cwd == self.cwd else f"\\builtin cd -- {shlex.quote(str(cwd))} >&2; "
        await self._channel.write(os.fsencode(_RUN.format(cd=cd, block=self._quoted("block"))))
        while not (line := await self._channel.read_line()).isdigit():
            pass  # printed by a trap or by BASH_ENV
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

    def _stop(self) -> int:
        channel, self._channel = self._channel, None
        self._last_dump = ""
        self.jobs = []
        return channel.close() if channel else 0

    def _quoted(self, name: str) -> str:
        return shlex.quote(str(self._folder / name))

    def _dumped(self) -> str:
        try:
            return os.fsdecode((self._folder / "state").read_bytes())
        except OSError:
            return ""

    def _read_state(self) -> bool:
        dump = self._dumped()
        if not dump.endswith("\0end"):
            self.cwd = None
            return False
        if dump != self._last_dump:
            self._last_dump = dump
            self.cwd = Path(dump[: dump.index("\0")].removesuffix("\n"))
            self.jobs = re.findall(r"(?m)^\d+$", dump.split("\0")[4].rpartition("\ndirs -c")[2])
            self.state, self.withheld = {}, []
            for section, now in _parse(dump).items():
                before = self._baseline[section]
                changes = {name: command for name, command in now.items() if before.get(name) != command}
                changes |= {name: f"{_REMOVERS[section]} {shlex.quote(name)}" for name in before if name not in now}
                for name, command in changes.items():
                    if self._secrets.found_in(command):
                        self.withheld.append(name)
                    else:
                        self.state.setdefault(section, {})[name] = command
        return True


def _parse(dump: str) -> State:
    _, *parts = dump.split("\0", len(_SECTIONS))
    if len(parts) < len(_SECTIONS):
        raise ChildGoneError
    return {section: _entries(section, text) for section, text in zip(_SECTIONS, parts, strict=True)}


@lru_cache(8)  # most blocks change none of it
def _entries(section: str, text: str) -> dict[str, str]:
    entries = {found[found.lastindex or 1]: found[0] for found in _SECTIONS[section].finditer(text)}
    return {name: line for name, line in entries.items() if section != "variables" or not _BASH_OWN.fullmatch(name)}
