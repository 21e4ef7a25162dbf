"""The `generalagent task` commands that ask the model for code."""

import gc
from typing import TYPE_CHECKING, Any

import click

from generalagent.cli.options import accepts_env, sandbox_options, say
from generalagent.cli.projects import open_project, with_model
from generalagent.cli.task_running import execute, execute_confined, reporting_errors, run_options
from generalagent.cli.tasks import adopt, may_overwrite, yes_option
from generalagent.common.text import visible
from generalagent.errors import AgentError, ModelError, NobodyToAskError, SandboxError

if TYPE_CHECKING:
    from generalagent.tasks.code import TaskCode
    from generalagent.tasks.compiler import Compiler
    from generalagent.tasks.project import Project

_FAILED = 1
_NOBODY_TO_ASK = 3


def _compiler(options: dict[str, Any]) -> "Compiler":
    from generalagent import events
    from generalagent.cli.start import settings_and_model
    from generalagent.events.plain_text import remark
    from generalagent.tasks.compiler import Compiler

    def listen(event: events.Event) -> None:
        if isinstance(event, events.ActionFinished) and event.status == "failed":
            say(f"The check found faults:\n{event.output}")
            return
        line = remark(event)
        if line:
            say(line)

    project = open_project(options)
    settings, model = settings_and_model(options)
    model.warm_up()
    gc.enable()
    return Compiler(project, model, settings, listen)


def _compile(compiler: "Compiler", name: str, yes: bool, feedback: str = "") -> None:
    """Compile and store one task. The code or the diff is shown; with `feedback`, before any question."""
    import asyncio

    from generalagent.interpreter.file.edits import unified_diff

    project = compiler.project
    description = project.description(name)
    previous = project.code(name)
    if not description:
        raise AgentError(f"tasks/{name}.txt is missing or empty.")
    fixes = _standing_fixes(previous, description)
    if feedback:
        fixes.append(feedback)
    else:
        may_overwrite(project, name, previous, yes)
    say(f"Compiling {name}")
    source = asyncio.run(compiler.compile(description, previous, fixes, name))
    file = project.code_name(name)
    is_replaced = previous is not None and previous.source != source
    click.echo(visible(unified_diff(file, previous.source, source) if previous and is_replaced else source))
    if feedback:
        may_overwrite(project, name, previous, yes)
    current = project.code(name)
    previous_text = previous.text if previous else None
    if current and current.text != previous_text:
        raise AgentError(f"{file} was changed while the model was writing, and is kept.")
    project.store(name, source, description, fixes)
    way_back = f". To bring back the code that it replaces: generalagent task restore {name}" if is_replaced else ""
    say(f"Wrote {file}{way_back}")


def _standing_fixes(previous: "TaskCode | None", description: str) -> list[str]:
    """Give the earlier feedback. It stands until the description is rewritten, which may well contradict it."""
    from generalagent.tasks.functions import digest

    origin = previous.origin if previous else None
    if origin is None or origin.description != digest(description):
        return []
    return list(origin.fixes)


def _compile_each(names: list[str], yes: bool, options: dict[str, Any]) -> int:
    """Compile tasks, and give the exit status. One task's failure does not stop the others."""
    compiler = _compiler(options)
    compiler.project.catalogue().whole()
    failures = []
    for name in names:
        try:
            _compile(compiler, name, yes)
        except ModelError:
            raise
        except AgentError as error:
            say(f"Error: {name}: {error}")
            failures.append(_NOBODY_TO_ASK if isinstance(error, NobodyToAskError) else _FAILED)
    return min(failures, default=0)


def _compile_pending(project: "Project", yes: bool, options: dict[str, Any]) -> int:
    project.catalogue().whole()
    for name in project.names():
        if adopt(project, name):
            say(f"Adopted {project.code_name(name)}, which was edited by hand.")
    pending = project.stale_names()
    if not pending:
        say("Every task is up to date.")
        return 0
    return _compile_each(pending, yes, options)


@click.command("compile")
@click.argument("name", required=False)
@click.option("--all", "everything", is_flag=True, help="Compile the tasks that are new or stale.")
@click.option("--force", is_flag=True, help="With --all, those that are up to date too.")
@yes_option
@with_model
def compile_task(name: str | None, everything: bool, force: bool, yes: bool, **options: Any) -> int:
    """Have the model write a task's code, and check it without running it."""
    if bool(name) == everything:
        raise click.UsageError("Give a task's NAME, or --all.")
    project = open_project(options)
    if name:
        project.require(name)
        return _compile_each([name], yes, options)
    if not force:
        return _compile_pending(project, yes, options)
    described = [each for each in project.names() if project.description(each)]
    return _compile_each(described, yes, options)


@click.command()
@click.option("--dry", is_flag=True, help="Only print their names.")
@yes_option
@with_model
def migrate(dry: bool, yes: bool, **options: Any) -> int:
    """Recompile the tasks whose description or functions have changed."""
    project = open_project(options)
    if not dry:
        return _compile_pending(project, yes, options)
    project.catalogue().whole()
    stale = project.stale_names()
    if stale:
        click.echo("\n".join(stale))
    else:
        say("Every task is up to date.")
    return 0


@click.command()
@click.argument("name")
@click.argument("feedback", nargs=-1, required=True)
@yes_option
@with_model
def fix(name: str, feedback: tuple[str, ...], yes: bool, **options: Any) -> None:
    """Revise a task's code, and show the diff."""
    if open_project(options).code(name) is None:
        raise AgentError(f"The task {name} is not compiled yet. Run: generalagent task compile {name}")
    _compile(_compiler(options), name, yes, " ".join(feedback))


@click.command()
@click.argument("description", nargs=-1, required=True)
@click.option("-y", "--auto-run", is_flag=True, help="Run it without asking.")
@sandbox_options
@run_options
@with_model
def adhoc(description: tuple[str, ...], **options: Any) -> None:
    """Compile a description, ask, and run it once."""
    import asyncio

    with reporting_errors("adhoc", options["error"]):
        compiler = _compiler(options)
        loads_env = accepts_env(compiler.project.folder, options.get("env_file"))
        asked = " ".join(description)
        code = asyncio.run(compiler.adhoc(asked))
        if compiler.settings.sandbox and _ran_confined(compiler, asked, code, options, loads_env):
            return
        approved = _approved(
            compiler.project, code.source, compiler.settings.auto_run and not compiler.settings.sandbox
        )
        execute(compiler.project, compiler.settings, "adhoc", approved, {}, options, loads_env, asked)


def _ran_confined(compiler: "Compiler", asked: str, code: "TaskCode", options: dict[str, Any], loads_env: bool) -> bool:
    """False if the sandbox cannot start, so that the user is to be asked."""
    say(visible(code.source))
    try:
        execute_confined(compiler.project, compiler.settings, asked, code, options, loads_env)
    except SandboxError as error:
        say(f"{error} You are asked instead.")
        return False
    return True


def _approved(project: "Project", source: str, auto_run: bool) -> "TaskCode":
    """Show the source and ask. Give the code to run, which the user may have edited, or raise."""
    import asyncio

    from generalagent.approval import Action, Gate
    from generalagent.approval.tty import TerminalApprover
    from generalagent.blocks.fences import Block

    language = project.language
    say(visible(source))
    gate = Gate(TerminalApprover(shown=True), auto_run)
    action = Action("it", str(Block(language.name, source)), source, language.name)
    try:
        decision = asyncio.run(gate.decide(action))
    except NobodyToAskError:
        raise NobodyToAskError("There is no terminal to ask on, so nothing ran. To allow it, pass -y.") from None
    if not decision.approved:
        raise AgentError("Declined. Nothing ran.")
    if decision.edited:
        return language.code(Block.parse(decision.edited).body)
    return language.code(source)
