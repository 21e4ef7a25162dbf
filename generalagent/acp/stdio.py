"""Keeps standard input and output for the protocol alone."""

import asyncio
import os
import stat
import sys
from dataclasses import dataclass
from typing import BinaryIO

from generalagent.errors import AgentError


@dataclass(frozen=True)
class Pipes:
    incoming: BinaryIO
    outgoing: BinaryIO

    async def streams(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self.incoming)
        flow_control = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: flow_control, self.outgoing)
        return reader, asyncio.StreamWriter(transport, flow_control, None, loop)


def take_stdio() -> Pipes:
    """From now on, whatever this process or a child prints goes to stderr, and whatever reads input finds none."""
    if not (_is_pipe(0) and _is_pipe(1)):
        raise AgentError("`generalagent acp` is for an editor to start, with pipes as its input and output.")
    pipes = Pipes(os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb", buffering=0))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return pipes


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
