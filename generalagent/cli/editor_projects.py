"""Opens the agent of an editor's session: the command's options, with the settings of that session's folder."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from generalagent.acp.project import UnacceptedEnv
from generalagent.agent import Agent
from generalagent.cli.building import Builder
from generalagent.cli.imports import quick_model
from generalagent.cli.options import load_settings, question_about_env
from generalagent.cli.run_options import AgentOptions
from generalagent.errors import AgentError, SettingsError
from generalagent.llm import Model
from generalagent.runtime.inline import call_in_thread
from generalagent.settings import LocalEnv, Settings
from generalagent.tools import Tool
from generalagent.tools.mcp_config import Server, entries_in


class EditorProjects:
    """Nothing here asks on a terminal. If there is one, it is the client's."""

    def __init__(self, options: AgentOptions) -> None:
        self._options = options

    async def open(
        self,
        folder: Path,
        directory: Path,
        servers: Mapping[str, Server],
        stack: ExitStack,
        tell: Callable[[str], None],
    ) -> Agent:
        settings = load_settings(vars(self._options), review=False, folder=folder)
        model = self._model(settings, folder)
        entries = {name: entry for file in self._options.mcp for name, entry in entries_in(file).items()}
        tools = await _mcp_tools({**entries, **servers}, stack, tell)
        return Builder(self._options, settings, tools, stack, folder).build(directory, model, self._options.trust)

    def unaccepted_env(self, folder: Path) -> UnacceptedEnv | None:
        local = LocalEnv.find(folder)
        if local is None or local.is_usable(self._options.env_file) or not local.ours():
            return None
        return UnacceptedEnv(question_about_env(local), local.accept)

    def _model(self, settings: Settings, folder: Path) -> Model | str | None:
        """If the key may be in an unaccepted `.env`, the session opens without, so that the user can accept that."""
        try:
            return quick_model(settings, self._options.model)
        except SettingsError:
            if self.unaccepted_env(folder) is None:
                raise
        return self._options.model


async def _mcp_tools(entries: Mapping[str, object], stack: ExitStack, tell: Callable[[str], None]) -> list[Tool]:
    """An editor passes on every server that it knows, so one that is broken must not cost the session."""
    if not entries:
        return []
    from generalagent.tools.mcp import McpServers

    try:
        servers = stack.enter_context(await call_in_thread(McpServers, {"mcpServers": entries}))
    except AgentError as error:
        tell(str(error))
        return []
    for problem in servers.problems:
        tell(problem)
    return list(servers)
