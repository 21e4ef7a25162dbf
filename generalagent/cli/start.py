"""Checks the options, finds the model, and starts a chat or a one-shot."""

import asyncio
import sys
from collections.abc import Awaitable, Mapping
from contextlib import ExitStack
from typing import Any

import click

from generalagent.cli.imports import quick_model
from generalagent.cli.launch import Launch
from generalagent.cli.options import load_settings
from generalagent.cli.piped import piped_input
from generalagent.cli.run_options import RunOptions
from generalagent.errors import NoModelError
from generalagent.llm import Model
from generalagent.runtime import host_signals, inline
from generalagent.settings import Settings


def start(prompt: str, options: RunOptions) -> int:
    """Return the command's exit code."""
    _check_workspace_flags(options)
    piped = piped_input(has_prompt=bool(prompt))
    is_chat = not prompt and _is_interactive() and not options.as_json
    if not (is_chat or prompt or piped):
        raise click.UsageError("A chat needs a terminal, and no --json. Give a PROMPT, or pipe one in.")
    if options.pick and not _is_interactive():
        raise click.UsageError("--resume needs a terminal. Use --workspace or -c.")
    settings, model = settings_and_model(vars(options))
    with ExitStack() as signals, ExitStack() as stack:
        launch = Launch(options, settings, model, is_chat, stack)
        work = _chat(launch) if is_chat else _one_shot(launch, prompt, piped)
        return asyncio.run(until_terminated(work, signals))


def settings_and_model(options: Mapping[str, Any]) -> tuple[Settings, Model]:
    """With nothing configured, and a terminal to ask on, this is the guided first run."""
    settings = load_settings(options)
    try:
        return settings, quick_model(settings, options["model"])
    except NoModelError:
        if not _is_interactive():
            raise
    from generalagent.terminal.first_run import guide
    from generalagent.terminal.page import Page

    asyncio.run(guide(Page(sys.stdout), quick_model))
    settings = load_settings(options, review=False)
    return settings, quick_model(settings, options["model"])


def _check_workspace_flags(options: RunOptions) -> None:
    flags = {
        "--workspace": options.workspace is not None,
        "--new": options.new,
        "--continue": options.latest,
        "--resume": options.pick,
        "--no-save": options.no_save,
    }
    given = [flag for flag, is_given in flags.items() if is_given]
    if len(given) > 1 and given != ["--workspace", "--new"]:
        raise click.UsageError(f"{given[0]} and {given[-1]} cannot be used together.")


def _is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def until_terminated(work: Awaitable[int], signals: ExitStack) -> int:
    """SIGTERM and SIGHUP cancel `work`, which saves and closes. The process dies of the signal as `signals` closes."""
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    assert task

    def wind_up() -> None:
        if not task.done():
            task.cancel()
            loop.call_soon_threadsafe(lambda: None)  # wakes the loop
            inline.unwind()

    signals.enter_context(host_signals.winding_up(wind_up))
    return await work


async def _chat(launch: Launch) -> int:
    from generalagent.terminal.chat import chat
    from generalagent.terminal.conversation import Conversation
    from generalagent.terminal.page import Page

    conversation = Conversation(await launch.open_first(), Page(sys.stdout), launch)
    try:
        await chat(conversation, launch.warm_up)
    finally:
        try:
            launch.note_leaving(conversation.agent)
        finally:
            await conversation.leave()
    return 0


async def _one_shot(launch: Launch, prompt: str, piped: str) -> int:
    from generalagent.cli.one_shot import one_shot

    async with await launch.open_first() as agent:
        launch.warm_up()
        status = await one_shot(agent, launch, prompt, piped)
        agent.close()  # at once: a save that is still under way is one that the user has stopped waiting for
        return status
