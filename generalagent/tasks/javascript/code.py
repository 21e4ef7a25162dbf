"""A task's code in JavaScript."""

from functools import cached_property
from typing import Any

from generalagent.tasks.code import TaskCode
from generalagent.tasks.javascript.exports import Definition, exported_functions, type_definitions
from generalagent.tasks.javascript.jsdoc import JSDoc
from generalagent.tasks.javascript.parameters import RunParameters, parameters_of
from generalagent.tasks.javascript.scopes import names_of
from generalagent.tasks.javascript.syntax import parse, syntax_error, text_of
from generalagent.tasks.javascript.type_expressions import Types
from generalagent.tasks.parameters import Parameters


class JavaScriptCode(TaskCode):
    comment = "//"

    @cached_property
    def names(self) -> set[str]:
        """Every name that the code uses and does not declare."""
        return {text_of(node) for node in names_of(self.text).free}

    @cached_property
    def run(self) -> Definition:
        for node, mistake in names_of(self.text).mistakes:
            raise syntax_error(node, mistake)
        run = exported_functions(parse(self.text)).get("run")
        if run is None:
            raise ValueError("no function named run is exported, as in: export async function run(...)")
        return run

    @cached_property
    def run_parameters(self) -> RunParameters:
        return parameters_of(self.run, Types(type_definitions(parse(self.text))))

    @property
    def parameters(self) -> Parameters:
        return self.run_parameters.parameters

    @property
    def summary(self) -> str:
        return JSDoc.parse(self.run.comment).description

    @property
    def calling(self) -> dict[str, Any]:
        return {"parameters": self.parameters.names, "as_one_object": self.run_parameters.as_one_object}
