"""`/init`: has the model draft the project's `AGENTS.md`, or improve the one that is there."""

import os
from functools import partial
from pathlib import Path

from generalagent import prompts
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.picker import confirm

_NAME = "AGENTS.md"


async def draft_instructions(chat: Conversation, wishes: str) -> None:
    agent = chat.agent
    path = agent.project / _NAME
    exists = os.path.lexists(path)
    if exists and not await _may_change(chat):
        chat.page.line(f"{_NAME} is left as it is.")
        return
    request = prompts.render(
        "init",
        path=_NAME if agent.cwd == agent.project else str(path),
        exists=exists,
        has_claude_file=os.path.isfile(agent.project / "CLAUDE.md"),
        wishes=wishes,
    )
    before = _last_written(path)
    await chat.watch(partial(agent.listen, request))
    if _last_written(path) not in (before, None):
        chat.page.paragraph(f"Read {_NAME} over. It is in the prompt from the next start, or after /clear.", "dim")


def _last_written(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


async def _may_change(chat: Conversation) -> bool:
    """Ask now, if the edit itself may not be asked about."""
    agent = chat.agent
    if agent.auto_run or agent.is_sandboxed or agent.permissions():
        return await confirm(chat.page, f"{_NAME} exists. Let the model edit it?")
    chat.page.paragraph(f"{_NAME} exists, so the model is asked to keep what it says and propose edits.", "dim")
    return True
