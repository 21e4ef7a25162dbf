"""The chat: reads a message, a `/command` or a `!command`, again and again."""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from generalagent.errors import AgentError
from generalagent.frontend.commands_typed import SHELL_COMMAND, SLASH_WORD
from generalagent.frontend.paths import short
from generalagent.terminal.completing import Completions
from generalagent.terminal.conversation import Conversation
from generalagent.terminal.editor import Editor
from generalagent.terminal.jobs import report_endings
from generalagent.terminal.keyboard import interrupting
from generalagent.terminal.skills import Menu, offer_if_called
from generalagent.workspace import places, registry

_TIME_TO_DRAW = 0.02  # seconds that the first prompt has the processor to itself


async def chat(conversation: Conversation, warm_up: Callable[[], None]) -> None:
    """Chat until the user leaves. `warm_up` does slow loading, in a thread, once the first prompt is on the screen."""

    @cache
    def once_shown() -> None:
        thread = threading.Thread(target=warm_up, daemon=True)
        asyncio.get_running_loop().call_later(_TIME_TO_DRAW, thread.start)

    is_saved = conversation.agent.directory is not None
    mask = conversation.agent.mask if is_saved else None
    menu = Menu(_built_in_commands)
    completions = Completions(menu.summaries, lambda: conversation.agent.cwd, lambda: conversation.agent.project)
    editor = Editor(completions, mask)
    conversation.editor = editor
    conversation.greet()
    while True:
        try:
            # Ctrl-C must not end the chat, be it one too many, or during `/undo`, or before a turn has begun.
            with interrupting(conversation.agent.interrupt):
                menu.refresh(conversation)
                text = await _read(conversation, editor, once_shown)
                await _handle(conversation, text)
        except KeyboardInterrupt:
            continue
        except EOFError:
            break
        except AgentError as error:
            conversation.page.paragraph(f"Error: {error}", "red")
        conversation.show_notices()
    _say_how_to_resume(conversation)


def _built_in_commands() -> dict[str, str]:
    from generalagent.terminal.commands import summaries

    return summaries()


async def _read(conversation: Conversation, editor: Editor, once_shown: Callable[[], None]) -> str:
    page = conversation.page
    page.gap()
    if conversation.typed_ahead:
        page.line(f"> {conversation.typed_ahead[0]}", "bold")
        return conversation.typed_ahead.pop(0)
    draft = conversation.draft
    conversation.draft = ""
    page.flush()
    reporting = asyncio.create_task(report_endings(conversation, editor))
    try:
        text = await editor.read(conversation.status(), draft, once_shown)
    finally:
        reporting.cancel()
    page.after_input()
    return text.strip()


async def _handle(conversation: Conversation, text: str) -> None:
    if _is_slash_command(conversation, text):
        from generalagent.terminal.commands import run_command

        await run_command(conversation, text)
    elif SHELL_COMMAND.match(text):
        await _run_in_shell(conversation, text)
    elif text:
        await _send(conversation, text)


def _is_slash_command(conversation: Conversation, text: str) -> bool:
    """An unknown word counts as a mistyped command if it stands alone and is not a path, such as /tmp."""
    word = SLASH_WORD.match(text)
    if word is None:
        return False
    if word.group() in _built_in_commands():
        return True
    return word.group() == text and not os.path.exists(text) and not conversation.agent.skill_called_by(text)


async def _run_in_shell(conversation: Conversation, text: str) -> None:
    command = text.removeprefix("!").strip()
    # Several lines are likely a paste, which may only happen to start with "!", so they need approval.
    was_typed = "\n" not in text
    agent = conversation.agent
    # Keys that come before the command has begun are meant for it, and must not become a message.
    await conversation.watch(partial(agent.run_command, command, said=text, approved=was_typed), steers=False)


async def _send(conversation: Conversation, text: str) -> None:
    await offer_if_called(conversation, text)
    before = _last_turn_number(conversation)
    try:
        await conversation.send(text)
    except (AgentError, KeyboardInterrupt):
        if _last_turn_number(conversation) == before:  # it never reached the conversation
            conversation.draft = "\n".join(filter(None, [text, conversation.draft]))
        raise


def _last_turn_number(conversation: Conversation) -> int | None:
    turn = conversation.agent.history.last_turn()
    return turn.number if turn else None


def _say_how_to_resume(conversation: Conversation) -> None:
    agent = conversation.agent
    if agent.directory and agent.history.last_turn():
        conversation.page.line(f"Resume with: {_command_for(agent.directory)}", "dim")


def _command_for(directory: Path) -> str:
    with suppress(OSError):  # the current folder is gone
        if places.is_in_store(directory) and registry.chat_here() == directory:
            return "generalagent"
    return f"generalagent --workspace {short(directory)}"
