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
from generalagent.cli.options import say
from generalagent.cli.run import run
from generalagent.errors import AgentError, NobodyToAskError


class Commands(click.Group):
    """With no subcommand, the arguments are those of `run`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._with_command_first(ctx, args))

    def _with_command_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = _first_word(args)
        if "--version" in args[:first]:
            return ["--version"]
        wants_help = args in (["help"], ["--help"], ["-h"])
        is_completing = ctx.resilient_parsing
        if first is not None or wants_help or is_completing:
            self._add_subcommands()
        if wants_help:
            return ["--help"]
        if first is not None and args[first] in self.commands:
            return [*args[first:], *args[:first]]
        if is_completing and not args:
            return []
        if len(args) == 1 and not is_completing:
            self._refuse_mistyped_command(ctx, args[0])
        return ["run", *args]

    def _add_subcommands(self) -> None:
        """A chat starts sooner without them."""
        from generalagent.cli.subcommands import SUBCOMMANDS

        for command in SUBCOMMANDS:
            self.add_command(command)

    def _refuse_mistyped_command(self, ctx: click.Context, word: str) -> None:
        if not word.isalpha():
            return
        import difflib

        close = difflib.get_close_matches(word, self.commands, n=1, cutoff=0.85)
        if close:
            ctx.fail(f"Did you mean `generalagent {close[0]}`? To send that word: generalagent run {word}")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in (*run.params, *self.get_params(ctx)) if isinstance(each, click.Option)]
        rows = [option.get_help_record(ctx) for option in options]
        with formatter.section("Options"):
            formatter.write_dl([row for row in rows if row])
        self.format_commands(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        flags = run.shell_complete(click.Context(run), incomplete) if incomplete.startswith("-") else []
        return flags or super().shell_complete(ctx, incomplete)


def _first_word(args: list[str]) -> int | None:
    """Find the first argument that is neither an option nor an option's value, and return its index."""
    options = [each for each in run.params if isinstance(each, click.Option)]
    with_a_value = {name for option in options if not option.is_flag for name in option.opts}
    previous = ""
    for index, argument in enumerate(args):
        if argument == "--":
            break
        if not argument.startswith("-") and previous not in with_a_value:
            return index
        previous = argument
    return None


@click.group(
    cls=Commands,
    commands=[run],
    subcommand_metavar="[PROMPT | COMMAND]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 done, 1 error, 2 usage, 3 nobody to approve an action, 4 a limit, 130 interrupted.",
)
@click.version_option(__version__, prog_name="generalagent", message="%(prog)s %(version)s")
def commands() -> None:
    """Chat with an agent that runs Python and shell once you approve, and never loses your work.

    With PROMPT or piped input, do one turn and exit.
    """


def main() -> None:
    gc.disable()  # imports make no garbage, and collecting during them costs a third of the start-up time
    _prepare_streams()
    try:
        sys.exit(commands.main(prog_name="generalagent", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except Exception as error:
        _report(error)
        sys.exit(3 if isinstance(error, NobodyToAskError) else 1)
    finally:
        gc.freeze()  # spares the collection at exit


def _prepare_streams() -> None:
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 - it was closed by the caller
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")


def _report(error: Exception) -> None:
    if "--debug" in sys.argv:
        traceback.print_exc()
    if isinstance(error, AgentError):
        message = str(error)
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Run with --debug for the traceback."
    say(f"Error: {message}")
