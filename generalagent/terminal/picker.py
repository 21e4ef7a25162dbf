"""Choosing from a numbered list."""

from collections.abc import Callable, Sequence
from pathlib import Path

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition

from generalagent.common.text import one_line
from generalagent.errors import AgentError
from generalagent.terminal.editor import new_session
from generalagent.terminal.page import Page
from generalagent.workspace import places, registry

_MOST = 20


async def ask(question: str, secret: Callable[[str], bool] = lambda text: False) -> str:
    """One line, shown as stars while `secret` says so. Ctrl-C and Ctrl-D raise KeyboardInterrupt and EOFError."""
    session = new_session(is_password=Condition(lambda: secret(get_app().current_buffer.text)))
    return (await session.prompt_async(question)).strip()


async def pick(page: Page, rows: Sequence[str], question: str, answer: str = "") -> int | None:
    """The index of the chosen row, or None. Long lists are shown a screenful at a time."""
    shown = 0
    while not (answer.isdecimal() and 1 <= int(answer) <= len(rows)):
        if answer == "m" or not shown:
            for number, row in enumerate(rows[shown : shown + _MOST], shown + 1):
                page.line(f"{number:>3}  {row}"[: page.width - 1])
            shown += _MOST
        more = ", m for more" if shown < len(rows) else ""
        try:
            answer = await ask(f"{question} (1-{len(rows)}{more}, or Enter to cancel): ")
        except (KeyboardInterrupt, EOFError):
            return None
        if not answer:
            return None
    return int(answer) - 1


async def pick_workspace(page: Page, besides: Path | None = None, answer: str = "") -> Path | None:
    known = [entry for entry in registry.known() if entry.directory != besides][:200]
    used = [(entry, first) for entry in known if (first := entry.first_message())]
    if not used:
        raise AgentError("There is no other conversation to resume.")
    rows = [f"{entry.when}  {_label(entry):<24}  {one_line(first, 120)}" for entry, first in used]
    chosen = await pick(page, rows, "Resume which?", answer)
    return None if chosen is None else used[chosen][0].directory


def _label(entry: registry.Known) -> str:
    """The project, and the workspace's kind, or the name that the user gave it."""
    if not places.is_in_store(entry.directory):
        own = entry.directory.name.removeprefix(places.IN_PROJECT)
    elif entry.chat:
        own = "chat"
    else:
        own = "one-shot" if places.is_one_shot(entry.directory) else "fork"
    return one_line(f"{entry.folder.name[:14]} {own}", 24)
