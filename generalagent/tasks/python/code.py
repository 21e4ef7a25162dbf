"""A task's code in Python."""

import ast
from functools import cached_property

from generalagent.tasks.code import TaskCode
from generalagent.tasks.parameters import Parameters
from generalagent.tasks.python.functions import Definition
from generalagent.tasks.python.parameters import parameters_of


class PythonCode(TaskCode):
    comment = "#"

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text)

    @cached_property
    def names(self) -> set[str]:
        """Every name that the code mentions."""
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}

    @cached_property
    def run(self) -> Definition:
        for node in reversed(self.tree.body):
            if isinstance(node, Definition) and node.name == "run":
                return node
        raise ValueError("there is no function named run at the top level")

    @cached_property
    def parameters(self) -> Parameters:
        return parameters_of(self.run)

    @property
    def summary(self) -> str:
        return ast.get_docstring(self.run) or ""
