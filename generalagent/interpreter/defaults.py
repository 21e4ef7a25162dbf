"""The built-in interpreters and tools: which there are, and all that `Agent` knows of them by name."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from generalagent.blocks.fences import Block
from generalagent.errors import AgentError
from generalagent.interpreter.applescript import AppleScriptInterpreter
from generalagent.interpreter.ask import AskInterpreter
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.delegate import DelegateInterpreter
from generalagent.interpreter.file import FileInterpreter
from generalagent.interpreter.lineup import Lineup
from generalagent.interpreter.plan import PlanInterpreter
from generalagent.interpreter.project import ProjectInterpreter
from generalagent.interpreter.python import PythonInterpreter
from generalagent.interpreter.retrieve import RetrieveInterpreter
from generalagent.interpreter.role import RoleInterpreter
from generalagent.interpreter.shell import ShellInterpreter
from generalagent.interpreter.skills import SkillInterpreter
from generalagent.interpreter.skills.catalogue import Catalogue
from generalagent.settings import Settings
from generalagent.tools import scrape_web
from generalagent.tools.web import google_search_with
from generalagent.tools.wikipedia import wikipedia_search_with

if TYPE_CHECKING:
    from generalagent.interpreter.outline import StepOutline

BLOCK_TO_DROP_PLAN = str(Block("plan", ""))


class BuiltIn(NamedTuple):
    inputs: list[Interpreter]
    outputs: list[Interpreter]


def built_in(settings: Settings, python_tools: Iterable[Any] = ()) -> BuiltIn:
    """Those of `Agent.default` and of the command."""
    both: list[Interpreter] = [PlanInterpreter(), RetrieveInterpreter()]
    outputs = [
        PythonInterpreter(tools=[*web_tools(settings), *python_tools]),
        ShellInterpreter(),
        FileInterpreter(),
        AppleScriptInterpreter(),
        *both,
        AskInterpreter(),
        DelegateInterpreter(),
        SkillInterpreter(),
        ProjectInterpreter(),
    ]
    return BuiltIn(inputs=both, outputs=outputs)


def web_tools(settings: Settings) -> list[Any]:
    search = [google_search_with(settings.serper_key)] if settings.serper_key else []
    return [*search, wikipedia_search_with(settings.contact), scrape_web]


def after(theirs: Iterable[Interpreter], ours: Iterable[Interpreter]) -> list[Interpreter]:
    """The user's interpreters, and then those of ours that none of them replaces."""
    theirs = list(theirs)
    return theirs + [each for each in ours if not any(isinstance(own, type(each)) for own in theirs)]


def lineup_of(inputs: Iterable[Interpreter], outputs: Iterable[Interpreter], system_prompt: str | None) -> Lineup:
    """`system_prompt` replaces any Role among the interpreters. With neither, there is the default Role."""
    inputs = _checked(inputs)
    outputs = _checked(outputs)
    given = list({id(each): each for each in (*outputs, *inputs)}.values())
    roles = [each for each in given if isinstance(each, RoleInterpreter)]
    if system_prompt is not None or not roles:
        roles = [RoleInterpreter(system_prompt)]
    others = [each for each in given if not isinstance(each, RoleInterpreter)]
    return Lineup(inputs, outputs, all=[*roles, *others])


def tools_for_blocks(lineup: Lineup) -> set[str]:
    """The names of the tools that Python blocks can call."""
    return {tool.name for each in lineup.outputs if isinstance(each, PythonInterpreter) for tool in each.tools}


def python_of(lineup: Lineup) -> PythonInterpreter:
    for each in lineup.outputs:
        if isinstance(each, PythonInterpreter):
            return each
    raise AgentError("This agent has no PythonInterpreter, and so no variables.")


def plan_steps_of(lineup: Lineup) -> list["StepOutline"]:
    return next((each.plan.step_outlines() for each in lineup.all if isinstance(each, PlanInterpreter)), [])


def plan_of(lineup: Lineup) -> str | None:
    for each in lineup.all:
        if isinstance(each, PlanInterpreter) and (each.plan.steps or each.plan.is_draft):
            return each.status() or each.plan.outline()
    return None


def skills_of(lineup: Lineup) -> Catalogue:
    """As they are now. An agent without the interpreter has none."""
    return next((each.look() for each in lineup.all if isinstance(each, SkillInterpreter)), Catalogue())


def block_to_run(command: str, in_terminal: bool) -> str:
    return str(Block("shell run terminal" if in_terminal else "shell", command))


def block_to_read(sources: Sequence[str]) -> str:
    return str(Block("read", "\n".join(sources)))


def _checked(interpreters: Iterable[Interpreter]) -> list[Interpreter]:
    found = list(interpreters)
    for interpreter in found:
        if not isinstance(interpreter, Interpreter):
            raise TypeError(f"Interpreters must be instances of Interpreter, and {interpreter!r} is not.")
    return found
