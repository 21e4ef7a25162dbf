"""Asks for approval on the controlling terminal."""

import asyncio
import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import termios
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from generalagent.approval.gate import Action, Decision
from generalagent.blocks.fences import Block
from generalagent.common.fileio import read_text
from generalagent.common.notebook import is_in_notebook
from generalagent.common.text import one_line, visible
from generalagent.errors import NobodyToAskError
from generalagent.runtime.capture import past_capture
from generalagent.runtime.exposure import pin_program_in, programs_path

_SUFFIXES = {"python": ".py", "javascript": ".js", "bash": ".sh", "json": ".json"}
_QUALIFIED_YES = re.compile(r"yes|(?:y|yeah|yep|ok|okay|sure)\b", re.IGNORECASE)
Ask = Callable[[str], Awaitable[str | None]]
_LONGEST_TITLE = 72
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
    if is_in_notebook():
        return _ask_in_notebook(question)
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
        if not line.endswith(b"\n"):
            tty.write(b"\n")
        return re.sub(_ESCAPE_SEQUENCE, "", line.decode(errors="replace")).strip()


def _ask_in_notebook(question: str) -> str | None:
    shown, _, last_line = question.rpartition("\n")
    with past_capture():
        print(shown, flush=True)
        try:
            return input(last_line).strip()
        except EOFError:
            return None
        except NotImplementedError as error:
            raise NobodyToAskError("This notebook takes no input.") from error


def _has_input(tty: IO[bytes]) -> bool:
    readable, _, _ = select.select([tty], [], [], 0)
    return bool(readable)


class TerminalApprover:
    """The default approver. `shown` says that previews are on the screen already."""

    def __init__(self, shown: bool = False, ask: Ask = ask_line) -> None:
        self._ask = ask
        self._shown = shown
        self._one_by_one: dict[str, str] = {}  # by id: the line that names an action whose group was taken apart

    async def __call__(self, action: Action) -> Decision:
        if action.question:
            return await _ask_in_passing(self._ask, action)
        if action.following and action.id not in self._one_by_one:
            decision = await self._ask_about_all([action, *action.following])
            if decision:
                return decision
        title = self._one_by_one.pop(action.id, "")
        if action.is_buried and self._shown and not title:  # or the question seems to be about the block above it
            title = f"This is about an earlier block. {_title(action)}\n"
        return await _ask_about_one(self._ask, action, self._previews([action]) + title)

    async def _ask_about_all(self, actions: list[Action]) -> Decision | None:
        """None means that the user wants to answer for each."""
        titles = [f"{number}. {_title(action)}\n" for number, action in enumerate(actions, 1)]
        introduction = self._previews(actions) + "".join(titles) + _caution(actions)
        question = f"Run all {len(actions)}? [y]es, [n]o, [o]ne by one, {_other_answers(actions)}or say why not: "
        answer = await _clear_answer(self._ask, introduction, question)
        if answer and answer.lower() in ("o", "one", "one by one", "e", "edit"):
            self._one_by_one = {action.id: title for action, title in zip(actions, titles, strict=True)}
            return None
        return replace(_decision(answer), for_all=True)

    def _previews(self, actions: list[Action]) -> str:
        return "" if self._shown else "".join(f"\n{visible(action.preview)}\n" for action in actions)


def _title(action: Action) -> str:
    """A line by which to tell it from the others."""
    block = Block.parse(action.text)
    is_named_by_fence = action.text.startswith("```") and action.language not in ("python", "bash", "applescript")
    text = block.info if is_named_by_fence else f"{action.name}: {action.preview}"
    return visible(one_line(text, _LONGEST_TITLE))


def _caution(actions: list[Action]) -> str:
    lines = []
    if any(action.may_be_example for action in actions):
        lines.append("The model did not mark its code to be run, so it may be only an example.\n")
    if any(action.needs_user for action in actions):
        lines.append("This gets your terminal. The command reads what you type; it is not recorded.\n")
    if any(action.is_way_out for action in actions):
        lines.append("A block marked `outside` runs outside the sandbox, with all your rights.\n")
    return "".join(lines)


def _decision(answer: str | None) -> Decision:
    """A bare no gives the model nothing to go on, so the user gets the word."""
    decision = Decision.of(answer)
    return replace(decision, ends_turn=True) if decision == Decision(False) else decision


def _other_answers(actions: list[Action]) -> str:
    always = "" if all(action.always_asks for action in actions) else "[a]lways, "
    return always + ("[s]andbox, " if actions[0].offers_sandbox else "")


async def _clear_answer(ask: Ask, introduction: str, question: str) -> str | None:
    """An empty line is no answer. Nor is a yes with more words, which may be a condition. None means Ctrl-D."""
    answer = await ask(introduction + question)
    while answer == "" or (answer and _is_qualified_yes(answer)):
        hint = "Only a plain yes approves. To ask for a change, leave out the yes.\n" if answer else ""
        answer = await ask(hint + question)
    return answer


def _is_qualified_yes(answer: str) -> bool:
    """A paste of several lines is a reason, however it begins."""
    return bool(_QUALIFIED_YES.match(answer)) and "\n" not in answer and not Decision.of(answer).approved


async def _ask_in_passing(ask: Ask, action: Action) -> Decision:
    always = "" if action.always_asks else "[a]lways, "
    return Decision.of(
        await _clear_answer(ask, "", f"{visible(action.question)} [y]es, [n]o, {always}or say why not: ")
    )


async def _ask_about_one(ask: Ask, action: Action, introduction: str) -> Decision:
    question = (
        f"Run {visible(action.scope or action.name)}? [y]es, [n]o, [e]dit, {_other_answers([action])}or say why not: "
    )
    introduction += _caution([action])
    text = action.text
    while True:
        answer = await _clear_answer(ask, introduction, question)
        if answer is None:
            return _decision(answer)
        if answer.lower() in ("e", "edit"):
            text = _edit(text, _SUFFIXES.get(action.language, ".txt"))
            introduction = f"\n{visible(text)}\n"
        else:
            edited = None if text == action.text else text
            return replace(_decision(answer), edited=edited)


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
    if is_in_notebook():
        print("There is no editor here. Say what to change instead.")
        return None
    pin_program_in("VISUAL")
    pin_program_in("EDITOR")
    editor = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or shutil.which("vi", path=programs_path())
        or "/usr/bin/vi"
    )
    with tempfile.TemporaryDirectory() as folder, open("/dev/tty", "r+b", buffering=0) as tty:
        path = Path(folder, f"block{suffix}")
        path.write_text(content, encoding="utf-8")
        command = f"{editor} {shlex.quote(str(path))}"
        with local_modes(tty.fileno(), on=termios.ECHO):
            status = subprocess.call(command, shell=True, stdin=tty, stdout=tty, stderr=tty)
        return read_text(path) if status == 0 else None
