"""Runs the reader of a binary format in a child process, so that no file can crash the host or fill its memory.

The child gets the file on its standard input, and answers in lines of JSON: the pieces, and then how it ended.
"""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from generalagent.common.text import one_line
from generalagent.documents.document import Document, Piece, UnreadableError
from generalagent.documents.formats import CONVERTED

MOST_MEMORY = 2_000_000_000
MOST_SECONDS = 120
_TOO_COSTLY = f"it is damaged, or takes over {MOST_MEMORY // 10**9} GB of memory or {MOST_SECONDS} s to read"
_NEEDED_TO_START = ("PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_START = "import sys; sys.path[:] = sys.argv[2:]; from generalagent.documents.conversion import main; main(sys.argv[1])"


def converted(data: bytes, kind: str) -> Document:
    notes: list[str] = []
    return Document(CONVERTED[kind].unit, _pieces(data, kind, notes), notes=notes)


def _pieces(data: bytes, kind: str, notes: list[str]) -> Iterator[Piece]:
    with _start(data, kind) as child:
        try:
            for line in child.stdout or ():
                if not line.endswith(b"\n"):
                    break
                answer = json.loads(line)
                if "error" in answer:
                    raise ValueError(answer["error"])
                if "notes" in answer:
                    notes += answer["notes"]
                    return
                yield answer["number"], answer["text"]
        finally:
            child.kill()
    raise ValueError(_TOO_COSTLY)


def _start(data: bytes, kind: str) -> "subprocess.Popen[bytes]":
    # The real interpreter, since a virtualenv's link to it may lie in the project, where a block can replace it.
    python = os.path.realpath(sys.executable)
    libraries = list(filter(os.path.isabs, sys.path))
    ours = str(Path(__file__).parents[2])
    if ours not in libraries:  # an editable install
        libraries.insert(0, ours)
    environment = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # should a reader load numpy, each thread would reserve memory
    with TemporaryFile() as given:
        given.write(data)
        given.seek(0)
        return subprocess.Popen(
            [python, "-S", "-P", "-c", _START, kind, *libraries],
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=environment,
            start_new_session=True,
        )


def main(kind: str) -> None:
    """The child's work."""
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: MOST_SECONDS, resource.RLIMIT_AS: MOST_MEMORY}
    for which, limit in limits.items():
        with suppress(ValueError, OSError):  # a lower limit is in force, or the system has no such limit
            resource.setrlimit(which, (limit, limit))
    notes: list[str] = []
    try:
        for number, text in CONVERTED[kind].read(sys.stdin.buffer.read(), notes):
            _answer(number=number, text=text)
        _answer(notes=notes)
    except UnreadableError as error:
        _answer(error=str(error))
    except MemoryError:
        _answer(error=_TOO_COSTLY)
    except ImportError as error:
        _answer(error=f"a package that reads it is missing ({error}); install generalagent again")
    except (
        BaseException
    ) as error:  # these libraries raise all sorts on a damaged file, and Rust's panic is no Exception
        cause = one_line(str(error), 200) or type(error).__name__
        _answer(error=f"it is damaged, or is not a {kind[1:].upper()} file ({cause})")


def _answer(**fields: Any) -> None:
    print(json.dumps(fields), flush=True)
