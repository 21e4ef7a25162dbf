"""Opens agents as the command line describes them: the first, and those of `/new` and `/resume`."""

import gc
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from generalagent.agent import Agent
from generalagent.cli import imports
from generalagent.cli.building import Builder
from generalagent.cli.options import confirm, say
from generalagent.cli.run_options import RunOptions
from generalagent.errors import WorkspaceError
from generalagent.frontend.skill_question import question_about
from generalagent.llm import Model
from generalagent.settings import Settings, data_folder
from generalagent.tools import Tool
from generalagent.workspace import places, registry


class Launch:
    """What all the agents share, MCP servers and a project's runner, is closed with `stack`."""

    def __init__(self, options: RunOptions, settings: Settings, model: Model, is_chat: bool, stack: ExitStack) -> None:
        self.options = options
        self._model = model
        self._is_chat = is_chat
        self._second_chat: Path | None = None  # begun because this folder's own was in use
        self._builder = Builder(options, settings, _mcp_tools(options.mcp, stack), stack)
        self.runner = self._builder.runner

    @property
    def place_was_given(self) -> bool:
        return self.options.workspace is not None

    def choose_model(self, settings: Settings, name: str | None) -> Model:
        return imports.quick_model(settings, name)

    async def open_first(self) -> Agent:
        """Open the workspace that the options choose. --trust speaks for this one only."""
        options = self.options
        directory = await self._first_workspace()
        try:
            return await self.open(directory, trust=options.trust)
        except WorkspaceError:
            was_named = options.workspace is not None or options.pick
            is_second_chat = self._is_chat and not was_named and directory and registry.is_in_use(directory)
            if not is_second_chat:
                raise
        await _offer_new_conversation()
        self._second_chat = places.for_another_chat(Path.cwd())
        return await self.open(self._second_chat, trust=options.trust)

    def note_leaving(self, agent: Agent) -> None:
        """A second chat in which nothing was said must not hide the first from the next start."""
        if self._second_chat and agent.directory == self._second_chat and agent.history.last_turn() is None:
            registry.remember(self._second_chat, agent.project, chat=True, used=False)

    async def open(self, directory: Path | None, trust: bool = False) -> Agent:
        agent = self._builder.build(directory, self._model, trust)
        await offer_trust(agent)
        await _offer_skills(agent)
        if agent.directory:
            is_listed = registry.remember(agent.directory, agent.project, self._is_chat)
            if not is_listed:
                say(f"Cannot write the list of workspaces in {data_folder()}. To resume this one, use --workspace.")
        return agent

    def warm_up(self) -> None:
        """Load what a turn needs, which ends the start-up, and let garbage be collected again."""
        from generalagent.llm.prices import listing_of

        try:
            if self._is_chat:
                imports.load_what_turns_need()
            self._model.warm_up()
            listing_of(self._model)
        finally:
            gc.freeze()
            gc.set_threshold(20_000)  # a step makes few cycles, and a long history is slow to walk
            gc.enable()

    async def _first_workspace(self) -> Path | None:
        options = self.options
        if options.no_save:
            return None
        if options.pick:
            return await _picked_workspace()
        if options.latest:
            return registry.latest_here()
        if options.workspace:
            given = options.workspace.resolve()
            return _announced(places.fresh_beside(given)) if options.new else given
        if not self._is_chat:
            return places.for_one_shot()
        if options.new:
            return _announced(places.for_another_chat(Path.cwd()))
        return registry.chat_here()


async def offer_trust(agent: Agent) -> None:
    if not agent.is_trusted and await confirm(agent.trust_question()):
        agent.trust()


async def _offer_skills(agent: Agent) -> None:
    skills = agent.unaccepted_skills()
    if skills and await confirm(agent.mask(question_about(skills))):
        agent.accept_skills(skills)


def _mcp_tools(files: tuple[Path, ...], stack: ExitStack) -> list[Tool]:
    if not files:
        return []
    from generalagent.tools.mcp import McpServers

    tools: list[Tool] = []
    for path in files:
        tools += stack.enter_context(McpServers(path))
    return tools


async def _picked_workspace() -> Path:
    from generalagent.terminal.page import Page
    from generalagent.terminal.picker import pick_workspace

    picked = await pick_workspace(Page(sys.stdout))
    if picked is None:
        raise click.Abort
    return picked


async def _offer_new_conversation() -> None:
    """Return if the user wants one."""
    from generalagent.terminal.picker import ask

    say("This folder's conversation is in use in another terminal.")
    while True:
        try:
            answer = (await ask("Start a new conversation here? Both are kept. [Y/n] ")).lower()
        except (KeyboardInterrupt, EOFError):
            raise click.Abort from None
        if answer in ("", "y", "yes"):
            return
        if answer in ("n", "no"):
            raise click.Abort


def _announced(fresh: Path) -> Path:
    say(f"New workspace: {fresh}")
    return fresh
