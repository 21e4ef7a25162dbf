"""Plan: nested steps, whose leaves the agent works through in order."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for, without_blocks
from generalagent.common.text import clip, one_line
from generalagent.errors import ActionError
from generalagent.events import Display, Notice
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message

_LINE = re.compile(
    r"(?P<indent>\s*)"
    r"(?:(?:[-*+•]|\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+)\s+)?"  # a bullet or a number
    r"(?:\[(?P<mark>[ xX>])\]\s*)?"
    r"(?P<text>.*)"
)
# A message that asks for nothing but to go on.
_GO_ON = re.compile(
    r"\W*((ok|yes|please|now)\W+)*(continue|resume|go on|carry on|keep going|proceed|go$)"
    r"(\W+(with|the|your|plan|please|now|where|you|we|left|off|from))*\W*",
    re.IGNORECASE,
)
_MOST_STEPS = 500
_RESULTS_SHOWN = 12
_LONGEST_KEPT = 2000  # characters of the goal, and of each result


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
    goal: str = ""
    steps: list[PlanStep] = field(default_factory=list)
    paused: bool = False
    given_in_turn: int | None = None  # when the current step was handed to the model; not saved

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

    def revise(self, steps: list[PlanStep]) -> None:
        """Replace the steps that remain. What is done stays, once, even if `steps` repeats it."""
        done = [PlanStep(step.text, 0, step.result) for step in self.leaves if step.is_done]
        done_texts = {step.text for step in done}
        new = [step for step in steps if not (step.is_done and step.text in done_texts)]
        self.steps = done + new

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
        found = _LINE.fullmatch(line.rstrip())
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


class PlanInterpreter(Interpreter):
    """Put it among the input interpreters too, and the user can write plans."""

    name = "plan"
    match_template = template_for("plan")
    needs_approval = False
    changes_files = False

    @property
    def plan(self) -> Plan:
        return self.session.shared(Plan, Plan)

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("plan")

    def preview(self, string: str) -> tuple[str, str]:
        return Block.parse(string).body.rstrip("\n"), "text"

    def result_display(self, string: str) -> Display:
        return "nothing"

    def parse(self, string: str) -> tuple[str, bool]:
        plan = self.plan
        steps = parse_steps(Block.parse(string).body)
        request = without_blocks(self.session.turn.request, "plan")
        if plan.current:
            plan.revise(steps)
        else:
            plan.goal = clip(request, _LONGEST_KEPT)
            plan.steps = steps
        plan.paused = False
        only_drops_the_plan = plan.current is None and not request
        return self._give_step() or "No steps remain.", only_drops_the_plan

    def context(self, text: str) -> str | None:
        plan = self.plan
        if not plan.current or plan.given_in_turn == self.session.turn.number:
            return None
        if _GO_ON.fullmatch(text):
            plan.paused = False
            return self._give_step()
        if not plan.paused and self._answers_a_question():
            plan.given_in_turn = self.session.turn.number
            return None
        if self.session.turn.follows_interruption:
            plan.paused = True
        return prompts.render("plan_waiting", outline=plan.outline(), paused=plan.paused)

    def follow_up(self, messages: Sequence[Message]) -> str | None:
        plan = self.plan
        step = plan.current
        if step is None or plan.paused:
            return None
        reply_is_about_the_step = plan.given_in_turn == self.session.turn.number
        if reply_is_about_the_step:
            setback = _setback(messages)
            if setback:
                self._pause(setback)
                return None
            step.result = clip(messages[-1].content.strip(), _LONGEST_KEPT)
        return self._give_step()

    def status(self) -> str | None:
        plan = self.plan
        if not plan.current:
            return None
        position = plan.position
        paused = "paused " if plan.paused else ""
        return f"Plan, {paused}at step {position.number} of {position.total}:\n{plan.outline()}"

    def save_state(self) -> Any:
        plan = self.plan
        return {"goal": plan.goal, "steps": [asdict(step) for step in plan.steps], "paused": plan.paused}

    def load_state(self, state: Any) -> None:
        plan = self.plan
        plan.goal = state["goal"]
        plan.steps = [PlanStep(**step) for step in state["steps"]]
        plan.paused = state["paused"]
        plan.given_in_turn = None

    def _answers_a_question(self) -> bool:
        """Whether the user's latest message follows an `ask` block."""
        history = self.session.history()
        return len(history) >= 2 and history[-2].name == "ask"

    def _pause(self, setback: str) -> None:
        self.plan.paused = True
        position = self.plan.position
        paused = f"The plan is paused at step {position.number} of {position.total}, which {setback}."
        self.session.bus.emit(Notice(f'{paused} Say what to change, or "continue".', warning=True))

    def _give_step(self) -> str | None:
        """The message that hands the current step to the model, or None if no step remains."""
        plan = self.plan
        step = plan.current
        if step is None:
            return None
        plan.given_in_turn = self.session.turn.number
        position = plan.position
        self.session.bus.emit(Notice(f"Step {position.number} of {position.total}: {step.text}"))
        return prompts.render(
            "plan_step",
            goal=plan.goal,
            outline=plan.outline(results=True),
            number=position.number,
            total=position.total,
            step=step.text,
        )


def _setback(messages: Sequence[Message]) -> str | None:
    """Why the step is not done, judged by the model's last word and by the result just before it."""
    verdict = messages[-1].content.lstrip("*#_ \n")
    earlier = (message for message in reversed(messages[:-1]) if message.kind not in ("note", "summary"))
    previous = next(earlier, None)
    status = previous.status if previous else None
    if status == "declined":
        return "was declined"
    if verdict.upper().startswith("FAILED"):
        return "failed"
    if status in ("failed", "timeout") and not verdict.startswith("DONE"):
        return "failed"
    return None
