"""The commands that have bash run one block, with a terminal or with none."""

import asyncio
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from generalagent.runtime.bash_state import ShellState
from generalagent.runtime.pipes import Channel, ChildGoneError
from generalagent.runtime.processes import UNATTENDED

# Kept short, since bash reads its commands a byte at a time. The block gets none of the channel's descriptors.
# Ctrl-C and some errors, such as a bad array subscript, make bash drop the rest of the line. The second answers then.
_RUN = (
    "\\builtin trap '{{ {dump}; }} 2>/dev/null' EXIT; __ga_status=; {before}{source}; "
    '{{ __ga_status=$? __ga_args=("$@"); {dump}; }} 2>/dev/null; \\builtin echo "$__ga_status"\n'
    "[[ $__ga_status ]] || {{ {dump}; \\builtin echo {dropped}; }} 2>/dev/null\n"
)
_DUMP_AFTER_JOB_CONTROL = "\\builtin set +m; __ga_dump"
_MAY_START_JOB = re.compile(r"(?<![&|<>;])&(?![&>])|\b(?:coproc|eval|source)\b|(?:^|[\s;])\. ")
_SPOILT_BY_JOB_CONTROL = re.compile(r"\b(?:setsid|lastpipe)\b")
_TIME_TO_ANSWER = 2  # seconds, for a bash that runs no block
# Git's output is for the model too, which would get only as much of it as the user had paged through.
_KEPT = ("GIT_PAGER", "PYTHONUNBUFFERED")
# Job control is switched on anew, for bash to notice the terminal. Without a trap, Ctrl-C would end bash itself.
_ATTENDED = (
    "\\builtin trap '\\builtin return 130 2>/dev/null' INT; "
    "\\builtin trap '(($? != 130)) || \\builtin return 130 2>/dev/null' ERR; "  # before version 5, it would go on
    "{{ \\builtin set +m; \\builtin set -m; \\builtin source {block}; }} <>{terminal} >&0 2>&0"
)


def preparation(new_pipe: Path | None, folder: Path, is_there: bool) -> str:
    """A bash that is there may be in a deleted folder of that name, if an undo or a program has made it anew."""
    opening = f"\\exec 2>{shlex.quote(str(new_pipe))}; " if new_pipe else ""
    quoted = shlex.quote(str(folder))
    moving = f"\\builtin cd -- {quoted} >&2; "
    if is_there:
        moving = f"[[ . -ef {quoted} ]] || {{ __ga_last=$OLDPWD; {moving}OLDPWD=$__ga_last; }}; "
    return opening + moving


def needs_job_control(code: str, state: ShellState) -> bool:
    """It makes each job a process group, out of reach of the keys that are typed at another command's terminal.

    It also changes how some commands work, so a block that starts no job runs without it, as a script does.
    """
    if _SPOILT_BY_JOB_CONTROL.search(code):
        return False
    return any(map(_MAY_START_JOB.search, [code, *state.get("functions", {}).values()]))


def run(before: str, block: Path, controls_jobs: bool) -> str:
    source = f"\\builtin source {shlex.quote(str(block))} </dev/null >&2 2>&1"
    if controls_jobs:
        return _RUN.format(before=f"{before}\\builtin set -m; ", source=source, dump=_DUMP_AFTER_JOB_CONTROL, dropped=1)
    return _RUN.format(before=before, source=source, dump="__ga_dump", dropped=1)


def run_attended(before: str, block: Path, terminal: str, state: ShellState) -> str:
    """Meanwhile TERM, EDITOR and the like are the user's own."""
    after = _swaps(_users_values(), UNATTENDED) + own_trap("SIGINT", state)
    before += f"__ga_after={shlex.quote(after)}; {_swaps(UNATTENDED, _users_values())}"
    source = _ATTENDED.format(block=shlex.quote(str(block)), terminal=shlex.quote(terminal))
    dump = f'\\builtin eval "$__ga_after"; {_DUMP_AFTER_JOB_CONTROL}'
    return _RUN.format(before=before, source=source, dump=dump, dropped=130)


def own_trap(signal: str, state: ShellState) -> str:
    """Puts back what earlier blocks had set for a signal."""
    return state.get("process", {}).get(signal, f"\\builtin trap - {signal}")


def attended_alone(code: str, terminal: str) -> str:
    """For a new bash that runs nothing else."""
    return f"exec <>{shlex.quote(terminal)} >&0 2>&0; {_swaps(UNATTENDED, _users_values())}{code}"


async def ask(channel: Channel | None, command: str) -> list[str]:
    """Run one of our own commands. Give the lines that it prints, and last its status, which is empty if unknown."""
    if channel is None:
        return [""]
    tag = f"answer-{token_hex(4)}:"
    lines: list[str] = []
    with suppress(ChildGoneError, TimeoutError):
        async with asyncio.timeout(_TIME_TO_ANSWER):
            await channel.write(os.fsencode(f"{command}; \\builtin echo {tag}$?\n"))
            while not (lines and lines[-1].startswith(tag)):
                lines.append(os.fsdecode(await channel.read_line()))
            return [*lines[:-1], lines[-1].removeprefix(tag)[:3]]
    return [""]


def _users_values() -> dict[str, str]:
    return {name: os.environ[name] for name in UNATTENDED if name in os.environ}


def _swaps(old: dict[str, str], new: dict[str, str]) -> str:
    """A variable that a block has set to something else is left alone."""
    commands = []
    for name in UNATTENDED:
        if name not in _KEPT:
            is_old = f"${{{name}-}} == {shlex.quote(old.get(name, ''))}"
            change = f"export {name}={shlex.quote(new[name])}" if name in new else f"unset {name}"
            commands.append(f"[[ {is_old} ]] && \\builtin {change}; ")
    return "".join(commands)
