"""Plan: nested steps, whose leaves the agent works through in order."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import takewhile
from typing import Any

from generalagent import prompts
from generalagent.blocks.fences import Block, template_for, without_blocks
from generalagent.common.text import clip
from generalagent.errors import ActionError
from generalagent.events.types import Display, Notice
from generalagent.interpreter import plan_words
from generalagent.interpreter.base import Interpreter
from generalagent.interpreter.plan_steps import Plan, PlanStep, parse_steps
from generalagent.messages import Message

_LONGEST_KEPT = 2000  # characters of the goal, and of each result
_QUESTION = 'Start this plan? Say "yes", say what to change, or "no" to drop it.'
_STILL_A_DRAFT = "Nothing is changed until you say yes to a plan. To leave planning, type /plan clear."
_HELD_BACK = (
    "Nothing may be changed or run until the user says yes to a plan. Read what you need, and write a plan block."
)
_DROPPED = "The user dropped the plan. Do none of it, and wait for their next message."


class PlanInterpreter(Interpreter):
    """Put it among the input interpreters too, and the user can write plans."""

    name = "plan"
    action_kind = "think"
    match_template = template_for("plan")
    needs_approval = False
    serves_sub_agents = False
    changes_files = False
    gives_output = False

    @property
    def plan(self) -> Plan:
        return self.session.shared(Plan, Plan)

    def prompt(self, messages: Sequence[Message]) -> str:
        return prompts.plain("plan")

    def preview(self, string: str) -> tuple[str, str]:
        return Block.parse(string).body.rstrip("\n"), "text"

    def result_display(self, string: str) -> Display:
        return "nothing"

    def only_looks(self, string: str) -> bool:
        return self.plan.is_draft

    def holds_back_changes(self) -> str | None:
        if self.plan.is_draft:
            return _HELD_BACK
        return _DROPPED if self.session.turn.includes(self.plan.dropped_in_turn) else None

    def parse(self, string: str) -> tuple[str, bool]:
        plan = self.plan
        turn = self.session.turn
        steps = parse_steps(Block.parse(string).body)
        request = without_blocks(turn.request, "plan")
        is_from_the_user = plan.heard_in_turn != turn.number and not turn.resumptions  # theirs run before `context`
        if is_from_the_user and plan_words.goal_in(turn.request):
            return string, False  # it is a part of the goal
        if turn.includes(plan.dropped_in_turn):
            raise ActionError(_DROPPED)
        if plan.is_draft and (steps or not is_from_the_user):
            return self._propose(steps), True
        if plan.is_draft:
            plan.begin("", [])
        elif plan.current:
            plan.revise(steps)
        else:
            plan.begin(clip(request, _LONGEST_KEPT), steps)
        plan.paused = False
        plan.has_asked = False
        only_drops_the_plan = plan.current is None and not request
        return self._give_step() or "No steps remain.", only_drops_the_plan

    def context(self, text: str) -> str | None:
        plan = self.plan
        turn = self.session.turn
        if plan.heard_in_turn == turn.number:  # by another instance
            return None
        plan.heard_in_turn = turn.number
        was_asked = plan.has_asked
        plan.has_asked = False
        goal = plan_words.goal_in(turn.request)
        if goal == plan_words.CLEAR:  # outside the chat, where it is no command
            return self._drop()
        if goal == plan_words.START and not (plan.current or plan.is_draft):
            return "[plan]\nThere is no plan to start. Say so."
        if goal and goal != plan_words.START:
            plan.begin(clip(goal, _LONGEST_KEPT), [], is_draft=True)
        if plan.is_draft:
            return self._hear_about_draft(text, was_asked)
        step = plan.current
        if step is None or plan.given_in_turn == turn.number:
            return None
        if plan_words.says_go_on(text):
            plan.paused = False
            return self._give_step()
        if was_asked or (not plan.paused and self._follows_an_ask_block()):
            plan.paused = False
            plan.given_in_turn = turn.number
            return prompts.render("plan_answered", step=step.text)
        if turn.follows_interruption:
            plan.paused = True
        return prompts.render("plan_waiting", outline=plan.outline(), paused=plan.paused)

    def follow_up(self, messages: Sequence[Message]) -> str | None:
        plan = self.plan
        reply = messages[-1].content
        if plan.is_draft:
            self._remind_of_draft(reply)
            return None
        step = plan.current
        if step is None or plan.paused:
            return None
        reply_is_about_the_step = self.session.turn.includes(plan.given_in_turn)
        if reply_is_about_the_step:
            setback = _setback(messages)
            if setback:
                self._pause(setback)
                plan.has_asked = plan_words.asks_something(reply) and not plan_words.says_failed(reply)
                return None
            step.result = clip(plan_words.above_done(reply) or "", _LONGEST_KEPT)
            if plan.current is None:
                plan.finished_in_turn = self.session.turn.number
        return self._give_step()

    def final_answer(self, reply: str) -> str:
        """The last step's reply without its DONE. If it had no more to say, what came of the steps."""
        if self.plan.finished_in_turn != self.session.turn.number:
            return reply
        answer = plan_words.above_done(reply)
        if answer is None:
            return reply
        return answer or f"The plan is finished:\n{self.plan.outline(results=True)}"

    def status(self) -> str | None:
        plan = self.plan
        if plan.is_draft and plan.current:
            return f"Plan, waiting for the user's /plan start or /plan clear:\n{plan.outline()}"
        if plan.is_draft:
            return f"Planning, with no changes until a plan has a yes (/plan clear ends this): {plan.goal}"
        if not plan.current:
            return None
        position = plan.position
        paused = "paused " if plan.paused else ""
        return f"Plan, {paused}at step {position.number} of {position.total}:\n{plan.outline()}"

    def save_state(self) -> Any:
        plan = self.plan
        state = {"goal": plan.goal, "steps": [asdict(step) for step in plan.steps], "paused": plan.paused}
        is_in_hand = bool(plan.current) and self.session.turn.includes(plan.given_in_turn)
        flags = {"is_draft": plan.is_draft, "has_asked": plan.has_asked, "is_in_hand": is_in_hand}
        return state | {name: True for name, is_set in flags.items() if is_set}

    def load_state(self, state: Any) -> None:
        plan = self.plan
        plan.begin(state["goal"], [PlanStep(**step) for step in state["steps"]], state.get("is_draft", False))
        plan.paused = state["paused"]
        plan.has_asked = state.get("has_asked", False)
        plan.given_in_turn = self.session.turn.number if state.get("is_in_hand") else None

    def _propose(self, steps: list[PlanStep]) -> str:
        """Only the user ends a draft, so the model's empty block does not."""
        plan = self.plan
        plan.steps = steps
        plan.has_asked = plan.current is not None
        if not plan.has_asked:
            self.session.bus.emit(Notice(_STILL_A_DRAFT))
            return f"The plan has no steps. {_STILL_A_DRAFT}"
        self.session.bus.emit(Notice(_QUESTION))
        return f"{plan.outline()}\n\n{_QUESTION}"

    def _hear_about_draft(self, text: str, was_asked: bool) -> str | None:
        plan = self.plan
        if plan.current and plan_words.says_start(text, was_asked):
            plan.is_draft = False
            return f"[plan]\nThe user said yes, so you may now make changes.\n{self._give_step()}"
        if plan_words.says_drop(text, was_asked):
            return self._drop()
        return prompts.render("plan_request", goal=plan.goal, outline=plan.outline())

    def _drop(self) -> str:
        self.plan.begin("", [])
        self.plan.dropped_in_turn = self.session.turn.number
        self.session.bus.emit(Notice("The plan is dropped."))
        return f"[plan]\n{_DROPPED}"

    def _remind_of_draft(self, reply: str) -> None:
        """After a question of the model's, a yes would answer that, so the plan is not put to the user."""
        plan = self.plan
        plan.has_asked = plan.current is not None and not plan_words.asks_something(reply)
        self.session.bus.emit(Notice(f"{plan.outline()}\n{_QUESTION}" if plan.has_asked else _STILL_A_DRAFT))

    def _follows_an_ask_block(self) -> bool:
        earlier = reversed(self.session.history()[:-1])
        return any(message.name == "ask" for message in takewhile(lambda each: each.kind == "result", earlier))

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
    """Why the step is not done, judged by the model's last word and by the results just before it."""
    reply = messages[-1].content
    earlier = (message for message in reversed(messages[:-1]) if message.kind not in ("note", "summary"))
    results = takewhile(lambda message: message.kind == "result", earlier)
    statuses = {result.status for result in results}
    if "declined" in statuses:
        return "was declined"
    if plan_words.says_failed(reply):
        return "failed"
    if plan_words.above_done(reply) is None:
        return "failed" if statuses & {"failed", "timeout"} else "is not done"
    return None
