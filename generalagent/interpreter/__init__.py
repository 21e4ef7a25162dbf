"""Interpreters: each recognises a kind of block and runs it."""

from generalagent.errors import ActionError
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.python import PythonInterpreter
from generalagent.interpreter.role import RoleInterpreter
from generalagent.interpreter.shell import ShellInterpreter

__all__ = ["ActionError", "Interpreter", "PythonInterpreter", "RoleInterpreter", "ShellInterpreter"]
