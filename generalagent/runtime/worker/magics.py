"""IPython's own syntax in a block: what is needless here is passed over, and the rest gets an error with advice."""

from __future__ import annotations

import ast
import re

_NEEDLESS = re.compile(r"(\s*)%(?:matplotlib|config\s+InlineBackend|autoreload|(?:re)?load_ext\s+autoreload)\b")
_MAGIC = re.compile(r"\s*(?:[\w, ]+=\s*)?(!(?!=)|%%?(?=[A-Za-z]))\s*(\S*)(.*)")
_HELP = re.compile(r"\s*(?:\?{1,2}([\w.]+)|([\w.]+)\?{1,2})\s*$")
_LINE_END = re.compile(r"\r\n|\r|\n")
_IN_SHELL = "Write the command in a ```shell run block, or use subprocess.run."
_COMMANDS = {"bash", "sh", "script", "system", "sx", "ls", "cat", "cp", "mv", "rm", "mkdir", "conda", "mamba", "uv"}
_ADVICE = {
    "time": "Use time.perf_counter() before and after.",
    "timeit": "Use timeit.timeit(lambda: ..., number=...).",
    "prun": "Use cProfile.run(...).",
    "cd": "Use os.chdir(...).",
    "pwd": "Use os.getcwd().",
    "env": "Use os.environ.",
    "run": "Use runpy.run_path(...), or run the script in a ```shell run block.",
    "writefile": "Use a ```file write block.",
    "capture": "Use contextlib.redirect_stdout(...).",
    "who": "Use dir().",
    "whos": "Use dir().",
}


class NotPythonError(Exception):
    """Its text is all that the model needs to see."""


def as_python(source: str) -> str:
    """For a block that does not parse. Only a line that Python objects to is looked at, so strings stay as they are."""
    lines = _LINE_END.split(source)
    first = source.lstrip().partition("\n")[0]
    if first.startswith("%%"):
        _refuse_if_magic(first)
    while True:
        index = _first_bad_line(lines)
        if index is None:
            break
        needless = _NEEDLESS.match(lines[index])
        if not needless:
            _refuse_if_magic(lines[index])
            break
        lines[index] = needless[1] + "pass"
    return "\n".join(lines)


def _first_bad_line(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            return error.lineno - 1
    return None


def _refuse_if_magic(line: str) -> None:
    advice = _advice_for(line)
    if advice:
        raise NotPythonError(f"Nothing ran: `{line.strip()}` is IPython's syntax, and this is plain Python. {advice}")


def _advice_for(line: str) -> str | None:
    asked = _HELP.match(line)
    if asked:
        return f"Use help({asked[1] or asked[2]})."
    magic = _MAGIC.match(line)
    if not magic:
        return None
    sign, name, rest = magic.groups()
    if name in ("pip", "pip3"):
        return f"Write `pip{rest}` in a ```shell run block; the next import here finds what it installs."
    if sign == "!" or name in _COMMANDS:
        return _IN_SHELL
    return _ADVICE.get(name, "Leave it out, or write what it does in Python.")
