"""The command group: finds the subcommand, and turns errors into messages and exit codes.

Commands import what they need when they run, so that `--help` is instant.
"""

import gc
import os
import sys
import traceback
from typing import Any

import click

from generalagent import __version__
from generalagent.cli.compiling import adhoc, compile_task, fix, migrate
from generalagent.cli.completion import completion
from generalagent.cli.config import config
from generalagent.cli.forget import forget
from generalagent.cli.projects import export, init, module, serve
from generalagent.cli.run import run
from generalagent.cli.tasks import task
from generalagent.cli.workspaces import fork, log, redo, restore, undo, workspaces
from generalagent.common.text import printable
from generalagent.errors import AgentError, NobodyToAskError

_FOR_WORKSPACES = (log, undo, redo, restore, fork, workspaces, forget)

for command in (compile_task, migrate, fix, adhoc):
    task.add_command(command)


class Commands(click.Group):
    """With no subcommand, the arguments are those of `run`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = _first_word(args)
        if args == ["help"] or "--version" in args[:first]:
            args = ["--version" if "--version" in args else "--help"]
        elif first is not None and args[first] in self.commands:
            args = [*args[first:], *args[:first]]
        elif args not in (["--help"], ["-h"], ["--version"]) and (args or not ctx.resilient_parsing):
            if len(args) == 1 and not ctx.resilient_parsing and args[0].isalpha():
                import difflib

                if close := difflib.get_close_matches(args[0], self.commands, 1, 0.85):
                    ctx.fail(f"Did you mean `generalagent {close[0]}`? To send that word: generalagent run {args[0]}")
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in (*run.params, *self.get_params(ctx)) if isinstance(each, click.Option)]
        with formatter.section("Options"):
            formatter.write_dl([row for option in options if (row := option.get_help_record(ctx))])
        self.format_commands(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        flags = run.shell_complete(click.Context(run), incomplete) if incomplete.startswith("-") else []
        return flags or super().shell_complete(ctx, incomplete)


def _first_word(args: list[str]) -> int | None:
    """Where the first argument stands that is neither an option nor an option's value."""
    valued = {name for option in run.params if not getattr(option, "is_flag", True) for name in option.opts}
    for index, argument in enumerate(args):
        if argument == "--":
            break
        if not argument.startswith("-") and not (index and args[index - 1] in valued):
            return index
    return None


@click.group(
    cls=Commands,
    commands=[run, *_FOR_WORKSPACES, config, completion, init, task, module, serve, export],
    subcommand_metavar="[PROMPT | COMMAND]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 done, 1 error, 2 usage, 3 nobody to approve an action, 4 step limit, 130 interrupted.",
)
@click.version_option(__version__, prog_name="generalagent", message="%(prog)s %(version)s")
def commands() -> None:
    """Chat with an agent that runs Python and shell once you approve, and never loses your work.

    With PROMPT or piped input, do one turn and exit.
    """


def main() -> None:
    gc.disable()  # imports make no garbage, and collecting during them costs a third of the start-up time
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 - it was closed by the caller
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        sys.exit(commands.main(prog_name="generalagent", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except Exception as error:
        if "--debug" in sys.argv:
            traceback.print_exc()
        unexpected = f"Unexpected {type(error).__name__}: {error}. Run with --debug for the traceback."
        print(f"Error: {printable(str(error) if isinstance(error, AgentError) else unexpected)}", file=sys.stderr)
        sys.exit(3 if isinstance(error, NobodyToAskError) else 1)
    finally:
        gc.freeze()  # spares the collection at exit
