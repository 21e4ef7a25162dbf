"""Builds the agent that the options describe, and starts a chat or a one-shot with it."""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from generalagent.agent import Agent
from generalagent.cli import extensions, imports
from generalagent.cli.options import confirm, load_settings, say
from generalagent.cli.piped import piped_input
from generalagent.common.fileio import read_text
from generalagent.errors import NoModelError
from generalagent.interpreter import RoleInterpreter
from generalagent.interpreter.defaults import built_in, web_tools
from generalagent.llm import Model, choose_model
from generalagent.runtime import inline, termination
from generalagent.settings import Settings, data_folder
from generalagent.tasks import project_around
from generalagent.tools import Tool
from generalagent.workspace import places, registry

if TYPE_CHECKING:
    from generalagent.tasks.runner import Runner

_WAYS = {"--workspace": "workspace", "--new": "new", "--continue": "latest", "--resume": "pick", "--no-save": "no_save"}


def start(prompt: str, options: dict[str, Any]) -> int:
    chosen = [flag for flag, name in _WAYS.items() if options[name]]
    if len(chosen) > 1 and chosen != ["--workspace", "--new"]:
        raise click.UsageError(f"{chosen[0]} and {chosen[-1]} cannot be used together.")
    piped = piped_input(has_prompt=bool(prompt))
    is_chat = not prompt and _is_interactive() and not options["as_json"]
    if not (is_chat or prompt or piped):
        raise click.UsageError("A chat needs a terminal, and no --json. Give a PROMPT, or pipe one in.")
    if options["pick"] and not _is_interactive():
        raise click.UsageError("--resume needs a terminal. Use --workspace or -c.")
    settings, model = settings_and_model(options)
    with ExitStack() as signals, ExitStack() as stack:
        launch = Launch(options, settings, model, is_chat, stack)
        work = _chat(launch) if is_chat else _one_shot(launch, prompt, piped)
        return asyncio.run(_until_terminated(work, signals))


async def _until_terminated(work: Awaitable[int], signals: ExitStack) -> int:
    """SIGTERM and SIGHUP cancel `work`, which saves and closes. The process dies of the signal as `signals` closes."""
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    assert task

    def wind_up() -> None:
        if not task.done():
            task.cancel()
            loop.call_soon_threadsafe(lambda: None)  # wakes the loop
            inline.unwind()

    signals.enter_context(termination.winding_up(wind_up))
    return await work


def _is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def settings_and_model(options: dict[str, Any]) -> tuple[Settings, Model]:
    """With nothing configured, and a terminal to ask on, this is the guided first run."""
    for name in ("openai.types", "openai.types.responses", "openai.types.shared"):
        imports.defer(name)
    settings = load_settings(options)
    try:
        return settings, choose_model(settings, options["model"])
    except NoModelError:
        if not _is_interactive():
            raise
    from generalagent.terminal.page import Page
    from generalagent.terminal.setup import guide

    asyncio.run(guide(Page(sys.stdout)))
    settings = load_settings(options, review=False)
    return settings, choose_model(settings, options["model"])


class Launch:
    """Opens agents as the command line describes them: the first, and those of `/new` and `/resume`."""

    def __init__(
        self, options: dict[str, Any], settings: Settings, model: Model, is_chat: bool, stack: ExitStack
    ) -> None:
        self._remote: list[Tool] = []
        for path in options["mcp"]:
            from generalagent.tools.mcp import McpServers

            self._remote += stack.enter_context(McpServers(path))
        self.runner: Runner | None = None
        if folder := project_around(Path.cwd()):  # most folders are in none, and need not load the rest
            from generalagent.tasks import project, runner

            self.runner = stack.enter_context(closing(runner.Runner(project.Project(folder), settings)))
        self.options, self._settings, self._model, self._is_chat = options, settings, model, is_chat

    async def first_workspace(self) -> Path | None:
        options = self.options
        given: Path | None = options["workspace"] and options["workspace"].resolve()
        if options["no_save"]:
            return None
        if options["pick"]:
            from generalagent.terminal.page import Page
            from generalagent.terminal.picker import pick_workspace

            if picked := await pick_workspace(Page(sys.stdout)):
                return picked
            raise click.Abort
        if options["new"] and (given or self._is_chat):
            fresh = places.fresh_beside(given) if given else places.for_another_chat(Path.cwd())
            say(f"New workspace: {fresh}")
            return fresh
        if options["latest"]:
            return registry.latest_here()
        return given or (registry.chat_here() if self._is_chat else places.for_one_shot())

    async def open(self, directory: Path | None) -> Agent:
        options = self.options
        tools = [tool for path in options["tools"] for tool in extensions.tools_in(path)]
        taken = {Tool.of(tool).name for tool in (*tools, *self._remote, *web_tools(self._settings))}
        tasks = [tool for tool in self._tasks(lambda: agent.cwd) if tool.name not in taken]
        inputs, outputs = built_in(self._settings, [*tools, *(tool for tool in tasks if tool.name.isidentifier())])
        outputs[:0] = map(extensions.interpreter_from, options["interpreters"])  # first, so that they can take over
        if path := options["full_prompt"] or options["system_prompt"]:
            outputs.append(RoleInterpreter(read_text(path), whole=bool(options["full_prompt"])))
        agent: Agent = Agent(
            directory,
            input_interpreters=inputs,
            output_interpreters=outputs,
            tools=[*tools, *self._remote, *tasks],
            model=self._model,
            settings=self._settings,
            max_steps=options["max_steps"],
            trust=options.pop("trust", False),  # it speaks for the first workspace only
        )
        await offer_trust(agent)
        if agent.directory and not registry.remember(agent.directory, agent.project, self._is_chat):
            say(f"Cannot write the list of workspaces in {data_folder()}. To resume this one, use --workspace.")
        return agent

    def _tasks(self, cwd: Callable[[], Path]) -> list[Tool]:
        if self.runner is None:
            return []
        from generalagent.tasks.offer import called_in, task_tools

        return task_tools(self.runner.project, called_in(self.runner, cwd), say)

    def warm_up(self) -> None:
        try:
            self._model.warm_up()
        finally:
            gc.freeze()
            gc.set_threshold(20_000)  # a step makes few cycles, and a long history is slow to walk
            gc.enable()


async def offer_trust(agent: Agent) -> None:
    question = f"{agent.directory} was saved by someone else. Loading its state can run their code. Trust it?"
    if not agent.is_trusted and await confirm(question):
        agent.trust()


async def _chat(launch: Launch) -> int:
    from generalagent.terminal.chat import chat
    from generalagent.terminal.conversation import Conversation
    from generalagent.terminal.page import Page

    agent = await launch.open(await launch.first_workspace())
    place_was_given = launch.options["workspace"] is not None
    conversation = Conversation(agent, Page(sys.stdout), launch.open, launch.runner, place_was_given)
    try:
        await chat(conversation, launch.warm_up)
    finally:
        await conversation.agent.aclose()
    return 0


async def _one_shot(launch: Launch, prompt: str, piped: str) -> int:
    from generalagent.cli.one_shot import one_shot

    async with await launch.open(await launch.first_workspace()) as agent:
        launch.warm_up()
        status = await one_shot(agent, prompt, piped, launch.options["as_json"])
        agent.close()  # at once: a save that is still under way is one that the user has stopped waiting for
        return status
