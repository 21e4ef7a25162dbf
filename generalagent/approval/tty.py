"""Asks for approval on the controlling terminal."""

import asyncio
import os
import re
import select
import shlex
import subprocess
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from generalagent.approval.gate import Action, Decision
from generalagent.blocks.fences import Block
from generalagent.common.fileio import read_text
from generalagent.common.text import visible
from generalagent.errors import NobodyToAskError

_SUFFIXES = {"python": ".py", "bash": ".sh", "json": ".json"}


def has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return False
    return True


@contextmanager
def local_modes(descriptor: int, on: int = 0, off: int = 0) -> Iterator[None]:
    """Change some of a terminal's local modes, such as ECHO, for a while."""
    before = termios.tcgetattr(descriptor)
    termios.tcsetattr(descriptor, termios.TCSANOW, [*before[:3], (before[3] | on) & ~off, *before[4:]])
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(descriptor, termios.TCSANOW, before)


async def ask_line(question: str) -> str | None:
    """Ask on the controlling terminal, which works while stdin is a pipe. None means Ctrl-D."""
    if not has_terminal():
        raise NobodyToAskError("There is no terminal to ask on.")
    with open("/dev/tty", "r+b", buffering=0) as tty, local_modes(tty.fileno(), on=termios.ECHO | termios.ICANON):
        termios.tcflush(tty, termios.TCIFLUSH)  # keys typed before the question are no answer to it
        tty.write(question.encode())
        while not select.select([tty], [], [], 0)[0]:  # polled, as macOS cannot watch /dev/tty with kqueue
            await asyncio.sleep(0.02)
        line = tty.read(65536)
        if not line.endswith(b"\n"):
            tty.write(b"\n")
            return None
        with local_modes(tty.fileno(), off=termios.ICANON):  # the rest of a paste, whose first line may be "y"
            while select.select([tty], [], [], 0)[0] and (more := tty.read(65536)):
                line += more
        return re.sub(r"\x1b\[[0-9;]*[A-Za-z~]", "", line.decode(errors="replace")).strip()


async def ask_on_terminal(action: Action, shown: bool = False) -> Decision:
    """The default approver. `shown` says that the preview is on the screen already."""
    question = f"Run {visible(action.scope or action.name)}? [y]es, [n]o, [e]dit, [a]lways, or say why not: "
    preview = "" if shown else f"\n{visible(action.preview)}\n"
    edited = None
    while True:
        answer = await ask_line(preview + question)
        preview = ""
        if answer is None:
            return Decision(False)
        if answer.lower() in ("e", "edit"):
            edited = _edit(action.text if edited is None else edited, _SUFFIXES.get(action.language, ".txt"))
            preview = f"\n{visible(edited)}\n"
        elif answer:
            decision = Decision.of(answer)
            return Decision(
                decision.approved, decision.reason, None if edited == action.text else edited, decision.always
            )


def _edit(text: str, suffix: str) -> str:
    """Open the user's editor on a block's body, or on the whole text if it has none."""
    block = Block.parse(text) if text.startswith("```") and text.count("\n") > 1 else None
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder, open("/dev/tty", "r+b", buffering=0) as tty:
        path = Path(folder, f"block{suffix}")
        path.write_text(block.body if block else text + "\n", encoding="utf-8")
        with local_modes(tty.fileno(), on=termios.ECHO):
            if subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True, stdin=tty, stdout=tty, stderr=tty):
                return text
        edited = read_text(path)
    return text if block and edited == block.body else str(Block(block.info, edited)) if block else edited.rstrip("\n")
