"""Runs a program to its end on the host, as part of an action."""

import asyncio
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from generalagent.runtime.capture import write_output
from generalagent.runtime.pipes import OutputPipe
from generalagent.runtime.processes import Family


async def run_once(
    family: Family,
    command: Sequence[str],
    environment: Mapping[str, str],
    cwd: Path,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    write: Callable[[str], None] = write_output,
) -> int:
    """Give its exit status. If this is cancelled, end it and what it has started."""
    census = family.census()
    with closing(OutputPipe(lasting=False)) as output, output.streaming(write):
        child = family.spawn(command, environment, cwd=cwd, stdin=stdin, stdout=output.writer, stderr=output.writer)
        try:
            while child.poll() is None:
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            child.kill()
            family.end_since(census)
            raise
    return child.returncode
