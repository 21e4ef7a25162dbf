"""The one approval gate, and the question that it asks on the terminal."""

import asyncio
import os
import re
import select
import shlex
import subprocess
import tempfile
import termios
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from generalagent.bus import resolved
from generalagent.errors import NobodyToAskError
from generalagent.fences import Block
from generalagent.files import read_text
from generalagent.text import visible

_SUFFIXES = {"python": ".py", "bash": ".sh", "json": ".json"}


@dataclass(frozen=True)
class Action:
    """A matched block or a native tool call, waiting for a decision."""

    name: str
    text: str  # the block, or the call's arguments as JSON
    preview: str  # what it would do: the code, or a diff
    language: str = "text"
    scope: str = ""  # what "always" would allow, if that is less than everything with this name


@dataclass(frozen=True)
class Decision:
    approved: bool
    reason: str = ""  # goes to the model with a refusal
    edited: str | None = None  # the user's version of `Action.text`, to run in its place
    always: bool = False  # stop asking about this interpreter or tool until exit

    @classmethod
    def of(cls, answer: object) -> "Decision":
        """A Decision as it is; a string as if it were typed at the prompt; anything else by its truth."""
        if isinstance(answer, Decision):
            return answer
        if not isinstance(answer, str):
            return cls(bool(answer))
        word = answer.strip().lower()
        if word in ("y", "yes", "a", "always"):
            return cls(True, always=word[0] == "a")
        return cls(False, "" if word in ("n", "no") else answer.strip())


Approver = Callable[[Action], Decision | bool | str | Awaitable[Decision | bool | str] | None]
# While an action runs: gives the gate's answer about it.
gate_answer: ContextVar[Callable[[], bool] | None] = ContextVar("gate_answer", default=None)


class Gate:
    def __init__(self, approve: Approver, auto_run: bool) -> None:
        self.approve = approve
        self.auto_run = auto_run
        self.allowed: set[str] = set()

    async def decide(self, action: Action) -> Decision:
        if self.auto_run or {action.name, action.scope} & self.allowed:
            return Decision(True)
        decision = Decision.of(await resolved(self.approve(action)))
        if decision.approved and decision.always:
            self.allowed.add(action.scope or action.name)
        return decision

    def confirm(self, action: Action) -> bool:
        """Decide from sync code, which may be holding up the running event loop."""
        pool = ThreadPoolExecutor(1)
        loop = asyncio.new_event_loop()
        question = loop.create_task(self.decide(action))
        try:
            decision = pool.submit(loop.run_until_complete, question).result()
        finally:
            loop.call_soon_threadsafe(question.cancel)
            pool.shutdown()
            loop.close()
        return decision.approved and decision.edited is None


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
