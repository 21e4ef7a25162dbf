import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.errors import ModelError
from generalagent.interpreter.plan import PlanInterpreter
from generalagent.interpreter.plan_steps import Plan, parse_steps
from tests.support import make_agent, shell, turn

PLAN = "```plan\n1. Prepare\n   - wash\n   - stone\n2. Boil\n```"
EMPTY_PLAN = "```plan\n```"
bodies = st.text(" \t\n-1.[x]ab", max_size=60)


def asked(agent):
    """The step in each request so far."""
    steps = []
    for request in agent.model.requests:
        _, marker, rest = request.messages[-1].text.partition("only that: ")
        if marker:
            steps.append(rest.splitlines()[0])
    return steps


def last_message(agent):
    return agent.model.requests[-1].messages[-1].text


@pytest.mark.xdist_group("a finished plan")
class TestAFinishedPlan:
    @pytest.fixture(scope="class", params=["by the user", "by the model"])
    @staticmethod
    def finished(request, isolated, tmp_path_factory):
        replies = ["Washed 9.\nDONE", shell("true"), "Stoned.\nDONE", "Jam.\nDONE"]
        with isolated(tmp_path_factory.mktemp("plan")), closing(make_agent()) as agent:
            if request.param == "by the user":
                result = turn(agent, *replies, text=f"Make jam.\n{PLAN}")
            else:
                result = turn(agent, PLAN, *replies, text="Make jam.")
            return SimpleNamespace(
                steps=asked(agent), answer=result.text, last_message=last_message(agent), statuses=agent.statuses()
            )

    def test_ran_its_leaves_in_order(self, finished):
        assert finished.steps == ["wash", "stone", "Boil"]

    def test_answers_with_the_last_steps_result(self, finished):
        assert finished.answer == "Jam."

    def test_showed_the_goal_to_each_step(self, finished):
        assert "Goal: Make jam." in finished.last_message

    def test_showed_earlier_results_to_each_step(self, finished):
        assert "[x] wash => Washed 9." in finished.last_message

    def test_has_no_status(self, finished):
        assert finished.statuses == []


class TestAPlanThatWasCutShort:
    @pytest.fixture
    def resumed(self, agent, reopen):
        with pytest.raises(ModelError):
            turn(agent, PLAN, "Washed.\nDONE")
        return reopen(agent)

    def test_says_where_it_stands(self, resumed):
        assert "step 2 of 3" in resumed.statuses()[0]

    def test_goes_on_at_the_unfinished_step_when_told_to(self, resumed):
        turn(resumed, "Stoned.\nDONE", "Jam.\nDONE", text="continue")
        assert asked(resumed) == ["stone", "Boil"]

    def test_goes_on_after_answering_something_else(self, resumed):
        turn(resumed, "Noon.", "Stoned.\nDONE", "Jam.\nDONE", text="What is the time?")
        assert asked(resumed) == ["stone", "Boil"]


class TestASetback:
    @pytest.fixture(
        params=[[shell("false"), "Hm."], [shell("declined"), "DONE"], ["FAILED: no knife"]],
        ids=["failed block", "declined block", "verdict"],
    )
    def set_back(self, request):
        with closing(make_agent(approve=lambda action: "declined" not in action.text)) as agent:
            turn(agent, PLAN, "Washed.\nDONE", *request.param)
            yield agent

    def test_pauses_the_plan(self, set_back):
        assert "paused at step 2" in set_back.statuses()[0]

    def test_leaves_the_plan_waiting_until_the_model_revises_it(self, set_back):
        turn(set_back, "Noon.", text="What is the time?")
        turn(set_back, "```plan\n[x] wash\nboil whole\n```", "Jam.\nDONE", text="Skip the stones.")
        assert asked(set_back) == ["wash", "stone", "boil whole"]
        assert "step 2 of 2" in last_message(set_back)


def test_the_model_can_drop_a_plan(agent):
    turn(agent, PLAN, "FAILED")
    turn(agent, EMPTY_PLAN, "Dropped.")
    assert agent.statuses() == []


def test_undo_brings_a_dropped_plan_back(agent):
    turn(agent, PLAN, "FAILED")
    turn(agent, EMPTY_PLAN, "Dropped.")
    asyncio.run(agent.undo())
    assert "step 1 of 3" in agent.statuses()[0]


def test_the_stored_form_of_a_plan_stays_the_same():
    stored = {"goal": "Jam", "steps": [{"text": "wash", "depth": 0, "result": "Washed."}], "paused": True}
    interpreter = PlanInterpreter()
    interpreter.load_state(stored)
    assert interpreter.save_state() == stored


@given(bodies)
def test_a_step_is_at_most_one_deeper_than_the_one_above(body):
    deepest_allowed = 0
    for step in parse_steps(body):
        assert step.depth <= deepest_allowed
        deepest_allowed = step.depth + 1


@given(bodies)
def test_a_plan_with_steps_has_leaves(body):
    steps = parse_steps(body)
    assert bool(Plan(steps=steps).leaves) == bool(steps)


def test_a_step_that_asks_goes_on_with_the_answer(agent, reopen):
    turn(agent, PLAN, "```ask\nIn what?\n```")
    agent = reopen(agent)
    turn(agent, "Washed.\nDONE", "Stoned.\nDONE", "Jam.\nDONE", text="Water.")
    assert asked(agent) == ["stone", "Boil"]


class TestAnInterruptedPlan:
    @pytest.fixture(autouse=True)
    def interrupted(self, agent):
        def interrupt(request):
            agent.interrupt()
            return shell("sleep 9")

        turn(agent, PLAN, interrupt)

    def test_waits_after_the_next_message(self, agent):
        assert turn(agent, "Stopped.", text="Stop that.").text == "Stopped."
        assert "paused" in agent.statuses()[0]

    def test_can_be_dropped_by_the_user(self, agent):
        turn(agent, "Stopped.", text="Stop that.")
        assert turn(agent, text=EMPTY_PLAN).text == "No steps remain."
        assert agent.statuses() == []


@pytest.mark.parametrize(
    "reply",
    [
        "Which bowl?",
        "I could not wash them. FAILED",
        "Washed.",
        "DONE washing",
        "DONE\nor not",
        "Not DONE",
        "FAILED\nDONE",
    ],
)
def test_any_other_reply_pauses_the_plan(agent, reply):
    turn(agent, PLAN, reply)
    assert "paused at step 1" in agent.plan()


@pytest.mark.parametrize("reply", ["DONE", "Washed.\r\n\r\nDONE\r\n", "Washed.\n**DONE**"])
def test_a_last_line_of_done_finishes_the_step(agent, reply):
    turn(agent, PLAN, reply, "Hm.")
    assert "step 2" in agent.plan()


def test_a_step_that_asked_in_prose_goes_on_with_the_answer(agent, reopen):
    turn(agent, PLAN, "Which bowl?")
    agent = reopen(agent)
    turn(agent, "Washed.\nDONE", "Hm.", text="The red one.")
    assert "step 2" in agent.plan()


def test_done_said_of_something_else_does_not_finish_a_failed_step(agent):
    turn(agent, PLAN, "FAILED")
    turn(agent, "Noon.\nDONE", text="What is the time?")
    assert "paused at step 1" in agent.plan()


def test_a_bare_done_gives_way_to_the_results(agent):
    assert "wash => Washed 9." in turn(agent, PLAN, "Washed 9.\nDONE", "DONE", "DONE").text
