"""Plan: nested steps, whose leaves the agent works through in order."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for, without_blocks
from generalagent.common.text import clip, one_line
from generalagent.errors import ActionError
from generalagent.events import Display, Notice
from generalagent.interpreter.base import Interpreter
from generalagent.messages import Message

_LINE = re.compile(r"(\s*)(?:(?:[-*+•]|\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+)\s+)?(?:\[([ xX>])\]\s*)?(.*)")
_GO_ON = re.compile(
    r"\W*((ok|yes|please|now)\W+)*(continue|resume|go on|carry on|keep going|proceed|go$)"
    r"(\W+(with|the|your|plan|please|now|where|you|we|left|off|from))*\W*",
    re.IGNORECASE,
)
_MOST_STEPS = 500
_RESULTS_SHOWN = 12


@dataclass
class Step:
    text: str
    depth: int
    result: str | None = None  # None until it is done


@dataclass
class Plan:
    goal: str = ""
    steps: list[Step] = field(default_factory=list)
    paused: bool = False
    given_in_turn: int | None = None  # when the current step was handed to the model; not saved

    @property
    def leaves(self) -> list[Step]:
        depths = [step.depth for step in self.steps[1:]] + [0]
        return [step for step, following in zip(self.steps, depths, strict=False) if following <= step.depth]

    @property
    def current(self) -> Step | None:
        return next((step for step in self.leaves if step.result is None), None)

    @property
    def position(self) -> tuple[int, int]:
        """The current step's number, and how many there are."""
        return sum(step.result is not None for step in self.leaves) + 1, len(self.leaves)

    def outline(self, results: bool = False) -> str:
        leaves, current = {id(step) for step in self.leaves}, self.current
        recent = {id(step) for step in [step for step in self.steps if step.result][-_RESULTS_SHOWN:]}
        lines = []
        for step in self.steps:
            mark = "[x] " if step.result is not None else "[>] " if step is current else "[ ] "
            result = f" => {one_line(step.result, 400)}" if results and step.result and id(step) in recent else ""
            lines.append("  " * step.depth + (mark if id(step) in leaves else "") + step.text + result)
        return "\n".join(lines)


def parse_steps(body: str) -> list[Step]:
    steps: list[Step] = []
    indents: list[int] = []
    for line in body.expandtabs(4).splitlines():
        found = _LINE.fullmatch(line.rstrip())
        if found and found[3]:
            while indents and indents[-1] >= len(found[1]):
                indents.pop()
            steps.append(Step(found[3], len(indents), "" if found[2] in ("x", "X") else None))
            indents.append(len(found[1]))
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
        return prompts.constant("plan")

    def preview(self, string: str) -> tuple[str, str]:
        return Block.parse(string).body.rstrip("\n"), "text"

    def display(self, string: str) -> Display:
        return "nothing"

    def parse(self, string: str) -> tuple[str, bool]:
        plan, steps = self.plan, parse_steps(Block.parse(string).body)
        if plan.current:  # a revision: what is done stays, once
            done = [Step(step.text, 0, step.result) for step in plan.leaves if step.result is not None]
            repeated = {step.text for step in done}
            steps = done + [step for step in steps if step.result is None or step.text not in repeated]
        else:
            plan.goal = clip(without_blocks(self.session.turn.request, "plan"), 2000)
        plan.steps, plan.paused = steps, False
        only_drops = plan.current is None and not without_blocks(self.session.turn.request, "plan")
        return self._give_step() or "No steps remain.", only_drops

    def context(self, text: str) -> str | None:
        plan = self.plan
        if not plan.current or plan.given_in_turn == self.session.turn.number:
            return None
        if _GO_ON.fullmatch(text):
            plan.paused = False
            return self._give_step()
        earlier = self.session.history()[-2:-1]
        if not plan.paused and any(message.name == "ask" for message in earlier):  # this answers the step's question
            plan.given_in_turn = self.session.turn.number
            return None
        plan.paused = plan.paused or self.session.turn.follows_interruption
        return prompts.render("plan_waiting", outline=plan.outline(), paused=plan.paused)

    def follow_up(self, messages: Sequence[Message]) -> str | None:
        plan, step = self.plan, self.plan.current
        if step is None or plan.paused:
            return None
        if plan.given_in_turn == self.session.turn.number:  # otherwise the reply was about something else
            if why := _setback(messages):
                plan.paused = True
                number, total = plan.position
                paused = f"The plan is paused at step {number} of {total}, which {why}."
                self.session.bus.emit(Notice(f'{paused} Say what to change, or "continue".', warning=True))
                return None
            step.result = clip(messages[-1].content.strip(), 2000)
        return self._give_step()

    def status(self) -> str | None:
        plan = self.plan
        if not plan.current:
            return None
        number, total = plan.position
        return f"Plan, {'paused ' if plan.paused else ''}at step {number} of {total}:\n{plan.outline()}"

    def save_state(self) -> Any:
        return {"goal": self.plan.goal, "steps": list(map(asdict, self.plan.steps)), "paused": self.plan.paused}

    def load_state(self, state: Any) -> None:
        plan = self.plan
        plan.goal = state["goal"]
        plan.steps = [Step(**step) for step in state["steps"]]
        plan.paused = state["paused"]
        plan.given_in_turn = None

    def _give_step(self) -> str | None:
        plan, step = self.plan, self.plan.current
        if step is None:
            return None
        plan.given_in_turn = self.session.turn.number
        number, total = plan.position
        self.session.bus.emit(Notice(f"Step {number} of {total}: {step.text}"))
        outline = plan.outline(results=True)
        return prompts.render("plan_step", goal=plan.goal, outline=outline, number=number, total=total, step=step.text)


def _setback(messages: Sequence[Message]) -> str | None:
    """Why the step is not done, judged by the model's last word and by the result just before it."""
    verdict = messages[-1].content.lstrip("*#_ \n")
    last = next((message for message in reversed(messages[:-1]) if message.kind not in ("note", "summary")), None)
    status = last.status if last else None
    if status == "declined":
        return "was declined"
    if verdict.upper().startswith("FAILED") or (status in ("failed", "timeout") and not verdict.startswith("DONE")):
        return "failed"
    return None
