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
from dataclasses import replace
from pathlib import Path
from typing import IO

from generalagent.approval.gate import Action, Decision
from generalagent.blocks.fences import Block
from generalagent.common.fileio import read_text
from generalagent.common.text import visible
from generalagent.errors import NobodyToAskError

_SUFFIXES = {"python": ".py", "bash": ".sh", "json": ".json"}
_LOCAL_MODES = 3  # their place in the list that termios gives
_ESCAPE_SEQUENCE = r"\x1b\[[0-9;]*[A-Za-z~]"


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
    changed = list(before)
    changed[_LOCAL_MODES] = (before[_LOCAL_MODES] | on) & ~off
    termios.tcsetattr(descriptor, termios.TCSANOW, changed)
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
        while not _has_input(tty):  # polled, as macOS cannot watch /dev/tty with kqueue
            await asyncio.sleep(0.02)
        line = tty.read(65536)
        if not line.endswith(b"\n"):
            tty.write(b"\n")
            return None
        with local_modes(tty.fileno(), off=termios.ICANON):  # the rest of a paste, whose first line may be "y"
            while _has_input(tty) and (more := tty.read(65536)):
                line += more
        return re.sub(_ESCAPE_SEQUENCE, "", line.decode(errors="replace")).strip()


def _has_input(tty: IO[bytes]) -> bool:
    readable, _, _ = select.select([tty], [], [], 0)
    return bool(readable)


async def ask_on_terminal(action: Action, shown: bool = False) -> Decision:
    """The default approver. `shown` says that the preview is on the screen already."""
    question = f"Run {visible(action.scope or action.name)}? [y]es, [n]o, [e]dit, [a]lways, or say why not: "
    preview = "" if shown else f"\n{visible(action.preview)}\n"
    text = action.text
    while True:
        answer = await ask_line(preview + question)
        preview = ""
        if answer is None:
            return Decision(False)
        if answer.lower() in ("e", "edit"):
            text = _edit(text, _SUFFIXES.get(action.language, ".txt"))
            preview = f"\n{visible(text)}\n"
        elif answer:
            edited = None if text == action.text else text
            return replace(Decision.of(answer), edited=edited)


def _edit(text: str, suffix: str) -> str:
    """Let the user edit a block's body, or the whole text if it has none. If the editor fails, nothing changes."""
    has_body = text.startswith("```") and text.count("\n") > 1
    if not has_body:
        edited = _run_editor(text + "\n", suffix)
        return text if edited is None else edited.rstrip("\n")
    block = Block.parse(text)
    edited = _run_editor(block.body, suffix)
    if edited is None or edited == block.body:
        return text
    return str(Block(block.info, edited))


def _run_editor(content: str, suffix: str) -> str | None:
    """Return what the user saved, or None if the editor failed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder, open("/dev/tty", "r+b", buffering=0) as tty:
        path = Path(folder, f"block{suffix}")
        path.write_text(content, encoding="utf-8")
        command = f"{editor} {shlex.quote(str(path))}"
        with local_modes(tty.fileno(), on=termios.ECHO):
            status = subprocess.call(command, shell=True, stdin=tty, stdout=tty, stderr=tty)
        return read_text(path) if status == 0 else None
