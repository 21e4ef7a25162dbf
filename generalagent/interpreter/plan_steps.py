"""A plan as a value: its nested steps, how far it has come, and how it is read from a block."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from generalagent.common.text import one_line
from generalagent.errors import ActionError

if TYPE_CHECKING:
    from generalagent.interpreter.outline import StepOutline

_LINE = (
    r"(?P<indent>\s*)"
    r"(?:(?:[-*+•]|\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+)\s+)?"  # a bullet or a number
    r"(?:\[(?P<mark>[ xX>])\]\s*)?"
    r"(?P<text>.*)"
)
_MOST_STEPS = 500
_RESULTS_SHOWN = 12


@dataclass
class PlanStep:
    """One line of a plan. The names of its fields are stored in workspaces."""

    text: str
    depth: int
    result: str | None = None  # None until it is done

    @property
    def is_done(self) -> bool:
        return self.result is not None


class PlanPosition(NamedTuple):
    number: int  # of the current step
    total: int


@dataclass
class Plan:
    """An agent's plan, and where the work on it stands."""

    goal: str = ""
    steps: list[PlanStep] = field(default_factory=list)
    paused: bool = False
    is_draft: bool = False  # from `/plan GOAL` until the user says yes, or drops it
    has_asked: bool = False  # the user was last asked for a yes to the draft, or a question about the paused step
    # These are numbers of turns, and are not saved.
    given_in_turn: int | None = None  # when the current step was handed to the model
    heard_in_turn: int | None = None  # when the user's message was last read
    dropped_in_turn: int | None = None  # when the user turned a draft down
    finished_in_turn: int | None = None

    @property
    def leaves(self) -> list[PlanStep]:
        """The steps that have none under them. Only these are worked on."""
        leaves = [step for step, following in pairwise(self.steps) if following.depth <= step.depth]
        return leaves + self.steps[-1:]

    @property
    def current(self) -> PlanStep | None:
        return next((step for step in self.leaves if not step.is_done), None)

    @property
    def position(self) -> PlanPosition:
        leaves = self.leaves
        done = [step for step in leaves if step.is_done]
        return PlanPosition(number=len(done) + 1, total=len(leaves))

    def begin(self, goal: str, steps: list[PlanStep], is_draft: bool = False) -> None:
        self.goal = goal
        self.steps = steps
        self.is_draft = is_draft
        self.paused = False
        self.has_asked = False

    def revise(self, steps: list[PlanStep]) -> None:
        """Replace the steps that remain. What is done stays, once, even if `steps` repeats it."""
        done = [PlanStep(step.text, 0, step.result) for step in self.leaves if step.is_done]
        done_texts = {step.text for step in done}
        new = [step for step in steps if not (step.is_done and step.text in done_texts)]
        self.steps = done + new

    def step_outlines(self) -> list["StepOutline"]:
        """The steps that are worked on. None of a draft or a paused plan is under way."""
        from generalagent.interpreter.outline import StepOutline

        current = None if self.is_draft or self.paused else self.current
        outlines = []
        for step in self.leaves:
            if step.is_done:
                outlines.append(StepOutline(step.text, "completed"))
            else:
                outlines.append(StepOutline(step.text, "in_progress" if step is current else "pending"))
        return outlines

    def outline(self, results: bool = False) -> str:
        """The plan as a checklist. With `results`, the latest steps also say what came of them."""
        current = self.current
        # Two steps can be equal, so they are told apart by identity.
        leaves = {id(step) for step in self.leaves}
        with_results = [step for step in self.steps if step.result] if results else []
        recent = {id(step) for step in with_results[-_RESULTS_SHOWN:]}
        lines = []
        for step in self.steps:
            line = "  " * step.depth
            if id(step) in leaves:
                line += _checkbox(step, current)
            line += step.text
            if step.result and id(step) in recent:
                line += f" => {one_line(step.result, 400)}"
            lines.append(line)
        return "\n".join(lines)


def _checkbox(step: PlanStep, current: PlanStep | None) -> str:
    if step.is_done:
        return "[x] "
    return "[>] " if step is current else "[ ] "


def parse_steps(body: str) -> list[PlanStep]:
    steps: list[PlanStep] = []
    outer_indents: list[int] = []
    for line in body.expandtabs(4).splitlines():
        found = re.fullmatch(_LINE, line.rstrip())
        if not found or not found["text"]:
            continue
        indent = len(found["indent"])
        while outer_indents and outer_indents[-1] >= indent:
            outer_indents.pop()
        is_ticked = found["mark"] in ("x", "X")
        steps.append(PlanStep(found["text"], depth=len(outer_indents), result="" if is_ticked else None))
        outer_indents.append(indent)
    if len(steps) > _MOST_STEPS:
        raise ActionError(f"A plan can have {_MOST_STEPS} lines, and this has {len(steps)}.")
    return steps
