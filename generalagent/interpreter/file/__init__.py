"""The `file` block: read, search, list, write, append, edit and delete."""

from generalagent.interpreter.file.interpreter import FileInterpreter

__all__ = ["FileInterpreter"]
