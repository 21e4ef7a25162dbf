"""Every subcommand but `run`."""

from generalagent.cli.acp import acp
from generalagent.cli.compiling import adhoc, compile_task, fix, migrate
from generalagent.cli.completion import completion
from generalagent.cli.config import config
from generalagent.cli.forget import forget
from generalagent.cli.projects import export, init, module, serve
from generalagent.cli.tasks import task
from generalagent.cli.workspaces import fork, log, redo, restore, undo, workspaces

_FOR_WORKSPACES = (log, undo, redo, restore, fork, workspaces, forget)

for command in (compile_task, migrate, fix, adhoc):
    task.add_command(command)

SUBCOMMANDS = (*_FOR_WORKSPACES, config, completion, init, task, module, serve, export, acp)
