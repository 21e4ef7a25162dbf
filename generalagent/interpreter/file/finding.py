"""`file search` and `file list`: checks the request, and runs the finder in a process that can be stopped."""

import asyncio
import json
import os
import re
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from generalagent.common.encoding import codec_named
from generalagent.errors import ActionError
from generalagent.interpreter.file.command import FileCommand
from generalagent.interpreter.file.findings import Report
from generalagent.interpreter.file.reading import Reading
from generalagent.interpreter.session import Session
from generalagent.runtime.host_code import beyond
from generalagent.runtime.processes import describe_exit

_START = "import sys; sys.path += sys.argv[1:]; from generalagent.common.finder.main import main; main()"
# What Python needs to start and to spell names as we do, and git to find the user's ignore rules.
_PASSED_ON = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG", "LANG", "LC_", "PYTHONHOME", "LD_", "DYLD_")
_LONGEST_ANSWER = 20_000_000  # bytes; far more than the finder gives
_MAGIC = re.compile(r"[*?\[{]")


def start_of(command: FileCommand) -> Path:
    """The file or folder to look in: the path, up to where it becomes a glob."""
    start = command.path
    while _MAGIC.search(str(start)) and not _is_literal(start):
        start = start.parent
    return start


def _is_literal(path: Path) -> bool:
    """A name with a glob's characters, such as `[id]`, stands for itself if there is such a file."""
    return all(os.path.lexists(each) for each in (path, *path.parents) if _MAGIC.search(each.name))


def regex_of(command: FileCommand) -> str:
    lines = [line.removesuffix("\r") for line in command.body.split("\n") if line.strip()]
    if len(lines) != 1:
        raise ActionError("The body must be one regex, on one line. Join alternatives with |.")
    regex = lines[0]
    if re.search(r"(?<!\\)\[:[a-z]+:\].*\]", regex):
        raise ActionError(r"Python's regexes have no classes like [:alpha:]. Use \w, \d, \s or [a-z].")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise ActionError(
            f"The body is not a valid Python regex: {error}. To match punctuation itself, put \\ before it."
        ) from None
    return regex


async def find(command: FileCommand, session: Session, earlier_encodings: dict[str, str]) -> Reading:
    start = start_of(command)
    if session.sandbox is None:  # whose /tmp is another than ours
        start.stat()  # so that a missing one is an error
    regex = regex_of(command) if command.verb == "search" else None
    request = {
        "start": os.path.realpath(start),
        "root": str(session.root),
        "glob": _glob(command, start),
        "regex": regex,
        "encoding": command.encoding and codec_named(command.encoding),
        "earlier_encodings": earlier_encodings,
    }
    answer = await _ask_finder(request, session)
    if "error" in answer:
        raise ValueError(answer["error"])
    report = Report(answer, session.cwd, session.secrets)
    return Reading(report.of_list() if regex is None else report.of_search(regex), report.notes())


def _glob(command: FileCommand, start: Path) -> str:
    """The rest of the path. With no slash written, it fits at any depth."""
    if start == command.path:
        return ""
    glob = str(command.path.relative_to(start))
    return glob if "/" in command.name else f"**/{glob}"


async def _ask_finder(request: dict[str, Any], session: Session) -> dict[str, Any]:
    ours = str(Path(__file__).parents[3])
    libraries = beyond(session.root, sys.path)
    python = os.path.realpath(sys.executable)
    command = [python, "-P", "-S", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _START, ours, *libraries]
    environment = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    with TemporaryFile() as given, TemporaryFile() as answer, TemporaryFile() as complaints:
        os.pwrite(given.fileno(), json.dumps(request).encode(), 0)
        streams = (given.fileno(), answer.fileno(), complaints.fileno())
        child = session.family.spawn_for_blocks(command, environment, Path("/"), streams, brief=True)
        try:
            while child.poll() is None:
                await asyncio.sleep(0.005)
        finally:
            child.kill()
            status = child.wait()
        output = os.pread(answer.fileno(), _LONGEST_ANSWER, 0)
        errors = os.pread(complaints.fileno(), _LONGEST_ANSWER, 0)
    try:
        return dict(json.loads(output))
    except ValueError:
        last_words = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ActionError(f"The process that looks {describe_exit(status)}. {last_words}") from None
