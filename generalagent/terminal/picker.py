"""Asks the user for a line, or for a choice from a numbered list."""

from collections.abc import Callable, Sequence
from pathlib import Path

from generalagent.common.text import one_line
from generalagent.errors import AgentError
from generalagent.terminal.page import Page
from generalagent.terminal.prompting import Prompter
from generalagent.workspace import places, registry

_SCREENFUL = 20  # rows
_MOST_WORKSPACES = 200
_LABEL_WIDTH = 24


async def ask(question: str, secret: Callable[[str], bool] = lambda text: False) -> str:
    """Read one line, shown as stars while `secret` says so. Ctrl-C and Ctrl-D raise KeyboardInterrupt and EOFError."""
    answer = await Prompter(secret).read(question)
    return answer.strip()


async def confirm(page: Page, question: str) -> bool:
    """Anything but a yes is a no."""
    try:
        answer = await ask(f"{question} [y/N] ")
    except (KeyboardInterrupt, EOFError):
        answer = ""
    page.after_input()
    return answer.lower() in ("y", "yes")


def index_for(answer: str, count: int) -> int | None:
    """Return the index of the row whose number the answer is, if it is one from 1 to `count`."""
    if answer.isdecimal() and 1 <= int(answer) <= count:
        return int(answer) - 1
    return None


async def pick(page: Page, rows: Sequence[str], question: str, answer: str = "") -> int | None:
    """Return the index of the chosen row, or None. A long list is shown a screenful at a time."""
    shown = 0
    while index_for(answer, len(rows)) is None:
        if answer == "m" or not shown:
            _show_screenful(page, rows, start=shown)
            shown += _SCREENFUL
        more = ", m for more" if shown < len(rows) else ""
        try:
            answer = await ask(f"{question} (1-{len(rows)}{more}, or Enter to cancel): ")
        except (KeyboardInterrupt, EOFError):
            return None
        if not answer:
            return None
    return index_for(answer, len(rows))


def _show_screenful(page: Page, rows: Sequence[str], start: int) -> None:
    for number, row in enumerate(rows[start : start + _SCREENFUL], start + 1):
        line = f"{number:>3}  {row}"
        page.line(line[: page.width - 1])


async def pick_workspace(page: Page, besides: Path | None = None, answer: str = "") -> Path | None:
    others = [entry for entry in registry.known() if entry.directory != besides]
    directories = []
    rows = []
    for entry in others[:_MOST_WORKSPACES]:
        first_message = entry.first_message()
        if first_message:
            directories.append(entry.directory)
            rows.append(f"{entry.when}  {_label(entry):<{_LABEL_WIDTH}}  {one_line(first_message, 120)}")
    if not rows:
        raise AgentError("There is no other conversation to resume.")
    chosen = await pick(page, rows, "Resume which?", answer)
    return None if chosen is None else directories[chosen]


def _label(entry: registry.Known) -> str:
    """Name the project, and then the workspace's kind, or the name that the user gave it."""
    if not places.is_in_store(entry.directory):
        own = entry.directory.name.removeprefix(places.IN_PROJECT)
    elif entry.chat:
        own = "chat"
    elif places.is_one_shot(entry.directory):
        own = "one-shot"
    else:
        own = "fork"
    return one_line(f"{entry.folder.name[:14]} {own}", _LABEL_WIDTH)
