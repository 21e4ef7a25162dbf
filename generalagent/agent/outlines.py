"""Describes actions and the plan for a front end that knows no interpreter. `name` and `given` are an event's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from generalagent.agent.core import Core
from generalagent.common.text import one_line
from generalagent.interpreter import Interpreter, defaults
from generalagent.interpreter.base import name_of

if TYPE_CHECKING:
    from generalagent.interpreter.outline import FileEdit, Outline, StepOutline


class Outlines(Core):
    def opens_action(self, info: str) -> bool:
        """Whether a block with these words after its fence would be an action, and no mere example."""
        matches = self._lineup.for_replies().matches_in(f"```{info}\ntext\n```")
        return any(match.marking != "plain" for match in matches)

    def outline(self, name: str, given: Any) -> "Outline":
        from generalagent.interpreter.outline import LONGEST_TITLE, Outline

        interpreter = self._interpreter_of(name, given)
        outline = Outline("other", name)
        if interpreter:
            with suppress(Exception):  # running the action meets the same fault, and reports it
                outline = interpreter.outline(given)
        return replace(outline, title=one_line(self.session.secrets.mask_keys(outline.title), LONGEST_TITLE))

    def file_edit(self, name: str, given: Any, earlier: Sequence[str] = ()) -> "FileEdit | None":
        """What it would make of a file, after the `earlier` blocks of that name. It is masked as a preview is."""
        interpreter = self._interpreter_of(name, given)
        edit = interpreter.file_edit(given, earlier) if interpreter else None
        if edit is None:
            return None
        mask = self.session.secrets.mask_for_approval
        return replace(edit, old=edit.old and mask(edit.old, given), new=edit.new and mask(edit.new, given))

    def plan_steps(self) -> list["StepOutline"]:
        return defaults.plan_steps_of(self._lineup)

    def _interpreter_of(self, name: str, given: Any) -> Interpreter | None:
        """None for a native call, whose input is no text."""
        named = (each for each in (*self._lineup.outputs, *self._lineup.inputs) if name_of(each) == name)
        return next(named, None) if isinstance(given, str) else None
