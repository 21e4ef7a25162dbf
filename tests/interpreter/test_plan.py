import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.errors import ModelError
from generalagent.interpreter.plan import Plan, parse_steps
from tests.support import make_agent, shell, turn

PLAN = "```plan\n1. Prepare\n   - wash\n   - stone\n2. Boil\n```"


def asked(agent):
    """The step in each request so far."""
    texts = (request.messages[-1].text for request in agent.model.requests)
    return [text.split("only that: ")[1].split("\n")[0] for text in texts if "only that: " in text]


@pytest.mark.parametrize("by_user", [True, False])
def test_leaves_run_in_order_and_see_the_goal_and_earlier_results(agent, by_user):
    replies = ["Washed 9.", shell("true"), "Stoned.", "Jam."]
    result = (
        turn(agent, *replies, text=f"Make jam.\n{PLAN}") if by_user else turn(agent, PLAN, *replies, text="Make jam.")
    )
    assert (asked(agent), result.text) == (["wash", "stone", "Boil"], "Jam.")
    last = agent.model.requests[-1].messages[-1].text
    assert "Goal: Make jam." in last and "[x] wash => Washed 9." in last
    assert agent.statuses() == []


@pytest.mark.parametrize(("text", "first"), [("continue", []), ("What is the time?", ["Noon."])])
def test_a_plan_cut_short_resumes_at_the_unfinished_step(agent, reopen, text, first):
    with pytest.raises(ModelError):
        turn(agent, PLAN, "Washed.")
    agent = reopen(agent)
    assert "step 2 of 3" in agent.statuses()[0]
    turn(agent, *first, "Stoned.", "Jam.", text=text)
    assert asked(agent) == ["stone", "Boil"]


@pytest.mark.parametrize("setback", [[shell("false"), "Hm."], [shell("declined"), "DONE"], ["FAILED: no knife"]])
def test_a_setback_pauses_the_plan_and_the_model_can_revise_it(setback):
    agent = make_agent(approve=lambda action: "declined" not in action.text)
    turn(agent, PLAN, "Washed.", *setback)
    assert "paused at step 2" in agent.statuses()[0]
    turn(agent, "Noon.", text="What is the time?")
    turn(agent, "```plan\n[x] wash\nboil whole\n```", "Jam.", text="Skip the stones.")
    assert asked(agent) == ["wash", "stone", "boil whole"]
    assert "step 2 of 2" in agent.model.requests[-1].messages[-1].text


def test_undo_takes_the_plan_back(agent):
    turn(agent, PLAN, "FAILED")
    turn(agent, "```plan\n```", "Dropped.")
    assert agent.statuses() == []
    asyncio.run(agent.undo())
    assert "step 1 of 3" in agent.statuses()[0]


@given(st.text(" \t\n-1.[x]ab", max_size=60))
def test_any_text_is_a_well_nested_plan(body):
    steps = parse_steps(body)
    assert all(step.depth <= above + 1 for step, above in zip(steps, [-1, *(s.depth for s in steps)], strict=False))
    assert bool(Plan(steps=steps).leaves) == bool(steps)


def test_a_step_that_asks_goes_on_with_the_answer(agent, reopen):
    turn(agent, PLAN, "```ask\nIn what?\n```")
    agent = reopen(agent)
    turn(agent, "Washed.", "Stoned.", "Jam.", text="Water.")
    assert asked(agent) == ["stone", "Boil"]


def test_an_interrupted_plan_waits_and_the_user_can_drop_it(agent):
    turn(agent, PLAN, lambda request: agent.interrupt() or shell("sleep 9"))
    assert turn(agent, "Stopped.", text="Stop that.").text == "Stopped." and "paused" in agent.statuses()[0]
    assert turn(agent, text="```plan\n```").text == "No steps remain." and agent.statuses() == []
