"""The chat: reads a message, a `/command` or a `!command`, again and again."""

import asyncio
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from generalagent.errors import AgentError
from generalagent.terminal.commands import COMMANDS, run_command, summaries
from generalagent.terminal.conversation import Conversation, short
from generalagent.terminal.editor import Editor
from generalagent.workspace import places, registry


async def chat(conversation: Conversation, warm_up: Callable[[], None]) -> None:
    """`warm_up` does slow loading. It runs in a thread, once the first prompt is on the screen."""
    page, saved = conversation.page, conversation.agent.directory is not None

    @cache
    def once_shown() -> None:
        asyncio.get_running_loop().call_later(0.02, threading.Thread(target=warm_up, daemon=True).start)

    mask = conversation.agent.mask if saved else None
    editor = Editor(summaries(), lambda: conversation.agent.cwd, mask)
    conversation.greet()
    while True:
        draft, conversation.draft = conversation.draft, ""
        page.gap()
        page.flush()
        try:
            text = (await editor.read(conversation.status(), draft, once_shown)).strip()
            page.after_input()
            await _handle(conversation, text)
        except KeyboardInterrupt:
            continue
        except EOFError:
            break
        except AgentError as error:
            page.paragraph(f"Error: {error}", "red")
        conversation.show_notices()
    if (directory := conversation.agent.directory) and conversation.agent.history.last_turn():
        page.line(f"Resume with: {_command_for(directory)}", "dim")


def _command_for(directory: Path) -> str:
    with suppress(OSError):  # the current folder is gone
        if places.is_in_store(directory) and registry.chat_here() == directory:
            return "generalagent"
    return f"generalagent --workspace {short(directory)}"


async def _handle(conversation: Conversation, text: str) -> None:
    word = re.match(r"/[a-z]+(?!\S)", text)
    if word and (word[0] in COMMANDS or (word[0] == text and not os.path.exists(text))):
        await run_command(conversation, text)
    elif re.match(r"!\s*[^\s!\[]", text):
        # Several lines are likely a paste, which may only happen to start with "!", so they need approval.
        command, typed = text[1:].strip(), "\n" not in text
        await conversation.watch(
            lambda listener: conversation.agent.run_command(command, listener, text, approved=typed)
        )
    elif text:
        head = _head(conversation)
        try:
            await conversation.send(text)
        except AgentError:
            if _head(conversation) == head:  # it never reached the conversation
                conversation.draft = text
            raise


def _head(conversation: Conversation) -> int | None:
    turn = conversation.agent.history.last_turn()
    return turn.number if turn else None
