"""The state of a bash: how bash writes it out, how that dump is read, and how a new bash gets it back."""

import os
import re
import shlex
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from generalagent.runtime.jobs import TableEntry

# Sections ("variables", "functions", ...) of names, each with the command that brings it back.
ShellState = dict[str, dict[str, str]]

_SECTIONS = {
    "options": re.compile(r"^shopt -[su] (\w+)$|^(umask) \d+$", re.MULTILINE),
    "variables": re.compile(
        r"""^declare -\S+ (\w+)(?:"(?:\\.|[^"\\])*"|\$'(?:\\.|[^'\\])*'|'[^']*'|\\.|[^\n])*""", re.MULTILINE | re.DOTALL
    ),
    "aliases": re.compile(r"""^alias (?:-- )?([^=\n]+)=(?:'[^']*'|\\.|[^\n])*""", re.MULTILINE),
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
_STRING_VARIABLE = re.compile(r"""declare -\S+ \w+=(".{0,20000}"|\$'.{0,20000}')""", re.DOTALL)
_REPLACE_FRONT = "if [[ ${name} == *{old}* ]]; then {name}=${{{name}%%{old}*}}{new}${{{name}#*{old}}}; fi"
_JOB = re.compile(r"^\[\d+\][-+ ] +(?P<pid>\d{1,9}) .*?  +(?P<command>.*(?:\n(?!\[\d+\]).*)*)", re.MULTILINE)
_NEXT_IN_PIPELINE = re.compile(r"\n +\d+ .*?(?=\| )")
_AFTER_COMMAND = re.compile(r"(?: &)?(?: +\(wd: .*\))?\s*\Z")
_LARGEST_DUMP = 64 << 20  # bytes
_LONGEST_TABLE = 1 << 20  # characters
_LONGEST_JOB = 1000
# Before this version, a bare `declare -p` leaves out the attributes, so each variable is asked for by name.
FIRST_TO_DECLARE_ALL = 4
# Defines the function that writes the dump: the directory, the running jobs, the suspended ones and each section, with
# a NUL after each, and then "end". In old versions, any `set +o posix` also turns aliases off.
DEFINE_DUMP = r"""
builtin shopt -s expand_aliases; builtin shopt -u checkwinsize
__ga_dump() {{
  builtin trap - DEBUG ERR RETURN; builtin set +euxvC +o pipefail
  [[ ! -o posix ]] || builtin set +o posix
  builtin local __ga_name __ga_flags __ga_names={names}
  {{
    builtin pwd; builtin printf '\0'; builtin jobs -rl; builtin printf '\0'; builtin jobs -sl; builtin printf '\0'
    builtin shopt -p; builtin umask -p; builtin printf '\0'
    if ((BASH_VERSINFO >= {first_to_declare_all})); then
      builtin declare -p
    else
      builtin compgen -v >"$__ga_names"
      while IFS= builtin read -r __ga_name; do builtin declare -p "$__ga_name"; done <"$__ga_names"
    fi
    builtin printf '\0'; builtin alias -p; builtin printf '\0'
    builtin set +o; builtin trap -p; builtin printf 'OLDPWD=%q\n' "$OLDPWD"
    for __ga_name in c n s v; do builtin printf 'ulimit -S%s ' $__ga_name; builtin ulimit -S$__ga_name; done
    builtin printf 'set --'
    for __ga_name in "${{__ga_args[@]}}"; do builtin printf ' %q' "$__ga_name"; done
    builtin printf '\n'
    builtin printf 'dirs -c'
    for ((__ga_name = ${{#DIRSTACK[@]}} - 1; __ga_name > 0; __ga_name--)); do
      builtin printf '; pushd -n %q >/dev/null' "${{DIRSTACK[__ga_name]}}"
    done
    builtin printf '\n'; builtin printf '\0'
    builtin declare -F >"$__ga_names"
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


@dataclass(frozen=True)
class Dump:
    cwd: Path
    state: ShellState
    jobs: list[TableEntry]

    @classmethod
    def parse(cls, text: str) -> "Dump | None":
        """None if bash did not get to its end."""
        if not text.endswith("\0end") or text.count("\0") < len(_SECTIONS) + 2:
            return None
        cwd, running, suspended, *parts = text.split("\0", len(_SECTIONS) + 2)
        texts = dict(zip(_SECTIONS, parts, strict=True))
        return cls(
            cwd=Path(cwd.removesuffix("\n")),
            state={section: _entries(section, part) for section, part in texts.items()},
            jobs=[*_jobs(running, "running"), *_jobs(suspended, "suspended")],
        )


def read_dump(path: Path) -> str:
    """Empty unless it is an ordinary file of a likely size."""
    with suppress(OSError), open(path, "rb", opener=_open_warily) as file:
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_DUMP:
            return os.fsdecode(file.read(status.st_size))
    return ""


def _open_warily(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _jobs(text: str, state: Literal["running", "suspended"]) -> list[TableEntry]:
    """As a group, an id of 1 or 0 would stand for other processes than a job's."""
    jobs = []
    for found in _JOB.finditer(text[:_LONGEST_TABLE]):
        command = _NEXT_IN_PIPELINE.sub(" ", found["command"][:_LONGEST_JOB])
        jobs.append(TableEntry(int(found["pid"]), _AFTER_COMMAND.sub("", command), state))
    return [job for job in jobs if job.pid > 1]


def changes_since(baseline: ShellState, now: ShellState) -> ShellState:
    """The commands that make a bash with the first state have the second."""
    changes = {}
    for section, entries in now.items():
        before = baseline[section]
        changed = {name: command for name, command in entries.items() if before.get(name) != command}
        removed = {name: f"{_REMOVERS[section]} {shlex.quote(name)}" for name in before if name not in entries}
        changes[section] = changed | removed
    return changes


def string_variables(state: ShellState) -> list[tuple[str, str]]:
    """The names and values of the variables that `declare -p` wrote as one string."""
    found = [(name, _STRING_VARIABLE.fullmatch(command)) for name, command in state.get("variables", {}).items()]
    return [(name, _unquoted(string[1])) for name, string in found if string]


def _unquoted(word: str) -> str:
    if word.startswith("$"):
        return word[2:-1].replace("\\n", "\n")
    return re.sub(r"""\\(["$`\\])""", r"\1", word[1:-1])


def with_front(changes: ShellState, front: str) -> ShellState:
    """Note which part of a changed PATH is ours. It leads to the chosen Python, and differs in the next bash."""
    return {**changes, "path": {"front": front}} if _changed_paths(changes) else changes


def script_to_restore(changes: ShellState, baseline: ShellState, front: str) -> str:
    """Inherited variables are unexported first, since `declare` alone would leave them exported."""
    inherited = changes.get("variables", {}).keys() & baseline["variables"].keys()
    commands = [f"export -n {name}" for name in sorted(inherited)]
    commands += [command for section in _SECTIONS for command in changes.get(section, {}).values()]
    old = changes.get("path", {}).get("front")
    for name in _changed_paths(changes):
        if old:
            commands.append(_REPLACE_FRONT.format(name=name, old=shlex.quote(old), new=shlex.quote(front)))
        else:  # format 1 had none
            commands.append(f"{name}={shlex.quote(front)}:${name}")
    return "\n".join(commands)


def _changed_paths(changes: ShellState) -> list[str]:
    """A virtualenv's `activate` keeps a copy of PATH for `deactivate`."""
    variables = changes.get("variables", {})
    return [name for name in ("PATH", "_OLD_VIRTUAL_PATH") if variables.get(name, "").startswith("declare ")]


@lru_cache(8)  # most blocks change none of it
def _entries(section: str, text: str) -> dict[str, str]:
    """By its name, which is the last group that matched, the command for each thing in a section."""
    entries = {found[found.lastindex or 1]: found[0] for found in _SECTIONS[section].finditer(text)}
    if section != "variables":
        return entries
    return {name: _with_newlines(command) for name, command in entries.items() if not _BASH_OWN.fullmatch(name)}


def _with_newlines(command: str) -> str:
    """Old versions write a backslash before a newline in a value, which would drop both when it is read back."""
    if "\\\n" not in command:
        return command
    return re.sub(r"(\\\\)|\\(\n)", r"\1\2", command)
