"""Interpreters: each recognises a kind of block and runs it."""

from generalagent.errors import ActionError
from generalagent.interpreter.applescript import AppleScriptInterpreter
from generalagent.interpreter.ask import AskInterpreter
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.delegate import DelegateInterpreter
from generalagent.interpreter.file import FileInterpreter
from generalagent.interpreter.plan import PlanInterpreter
from generalagent.interpreter.project import ProjectInterpreter
from generalagent.interpreter.python import PythonInterpreter
from generalagent.interpreter.retrieve import RetrieveInterpreter
from generalagent.interpreter.role import RoleInterpreter
from generalagent.interpreter.shell import ShellInterpreter
from generalagent.interpreter.skills import SkillInterpreter

__all__ = [
    "ActionError",
    "AppleScriptInterpreter",
    "AskInterpreter",
    "DelegateInterpreter",
    "FileInterpreter",
    "Interpreter",
    "PlanInterpreter",
    "ProjectInterpreter",
    "PythonInterpreter",
    "RetrieveInterpreter",
    "RoleInterpreter",
    "ShellInterpreter",
    "SkillInterpreter",
]
